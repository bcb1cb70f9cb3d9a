package io.fluvial.exceptions;

/** A row breaks NOT NULL, a CHECK, a generated column or replaceWhere. */
public final class ConstraintViolationException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public ConstraintViolationException(int code, String message) {
    super(code, message);
  }
}
