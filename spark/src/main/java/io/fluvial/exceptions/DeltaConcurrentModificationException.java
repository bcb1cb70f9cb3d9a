package io.fluvial.exceptions;

/** Another commit won. Nothing was committed, and the work can be done again. */
public class DeltaConcurrentModificationException
    extends java.util.ConcurrentModificationException implements FluvialError {
  private static final long serialVersionUID = 1L;

  private final int code;

  public DeltaConcurrentModificationException(int code, String message) {
    super(message);
    this.code = code;
  }

  @Override
  public int code() {
    return code;
  }
}
