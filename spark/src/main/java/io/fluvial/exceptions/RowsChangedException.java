package io.fluvial.exceptions;

/** Rows were deleted or updated under a stream of appended rows. */
public final class RowsChangedException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public RowsChangedException(int code, String message) {
    super(code, message);
  }
}
