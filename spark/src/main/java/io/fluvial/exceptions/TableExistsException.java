package io.fluvial.exceptions;

/** There is a table where one was to be created. */
public final class TableExistsException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public TableExistsException(int code, String message) {
    super(code, message);
  }
}
