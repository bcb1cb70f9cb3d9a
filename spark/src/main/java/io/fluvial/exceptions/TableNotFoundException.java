package io.fluvial.exceptions;

/** There is no table at the location. */
public final class TableNotFoundException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public TableNotFoundException(int code, String message) {
    super(code, message);
  }
}
