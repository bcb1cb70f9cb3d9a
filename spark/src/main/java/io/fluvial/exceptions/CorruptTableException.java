package io.fluvial.exceptions;

/** A file of the log or of the data is damaged. */
public final class CorruptTableException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public CorruptTableException(int code, String message) {
    super(code, message);
  }
}
