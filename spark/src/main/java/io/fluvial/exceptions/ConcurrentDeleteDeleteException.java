package io.fluvial.exceptions;

/** A file that this transaction removes was removed. */
public final class ConcurrentDeleteDeleteException extends DeltaConcurrentModificationException {
  private static final long serialVersionUID = 1L;

  public ConcurrentDeleteDeleteException(int code, String message) {
    super(code, message);
  }
}
