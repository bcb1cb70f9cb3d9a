package io.fluvial.exceptions;

/** Any failure but a lost race, which is a {@link DeltaConcurrentModificationException}. */
public class FluvialException extends RuntimeException implements FluvialError {
  private static final long serialVersionUID = 1L;

  private final int code;

  public FluvialException(int code, String message) {
    super(message);
    this.code = code;
  }

  @Override
  public int code() {
    return code;
  }
}
