package io.fluvial.exceptions;

/** The table was deleted, made anew or rolled back under its reader or writer. */
public final class TableReplacedException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public TableReplacedException(int code, String message) {
    super(code, message);
  }
}
