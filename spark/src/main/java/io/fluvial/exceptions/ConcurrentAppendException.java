package io.fluvial.exceptions;

/** Rows were added where this transaction read. */
public final class ConcurrentAppendException extends DeltaConcurrentModificationException {
  private static final long serialVersionUID = 1L;

  public ConcurrentAppendException(int code, String message) {
    super(code, message);
  }
}
