package io.fluvial.exceptions;

/** The log has no readable version of that number or time. */
public final class VersionNotFoundException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public VersionNotFoundException(int code, String message) {
    super(code, message);
  }
}
