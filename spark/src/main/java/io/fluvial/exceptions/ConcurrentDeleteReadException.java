package io.fluvial.exceptions;

/** A file that this transaction read was removed. */
public final class ConcurrentDeleteReadException extends DeltaConcurrentModificationException {
  private static final long serialVersionUID = 1L;

  public ConcurrentDeleteReadException(int code, String message) {
    super(code, message);
  }
}
