package io.fluvial.exceptions;

/** The change feed was off, or the schema replaced, in the versions that were asked for. */
public final class ChangesUnavailableException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public ChangesUnavailableException(int code, String message) {
    super(code, message);
  }
}
