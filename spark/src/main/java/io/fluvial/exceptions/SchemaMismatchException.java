package io.fluvial.exceptions;

/** The rows' columns do not fit the table's, or those changed under a query. */
public final class SchemaMismatchException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public SchemaMismatchException(int code, String message) {
    super(code, message);
  }
}
