package io.fluvial.exceptions;

/** The same application id or metadata domain was written. */
public final class ConcurrentTransactionException extends DeltaConcurrentModificationException {
  private static final long serialVersionUID = 1L;

  public ConcurrentTransactionException(int code, String message) {
    super(code, message);
  }
}
