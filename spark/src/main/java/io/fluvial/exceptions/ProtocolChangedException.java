package io.fluvial.exceptions;

/** The table was created, or its protocol changed. */
public final class ProtocolChangedException extends DeltaConcurrentModificationException {
  private static final long serialVersionUID = 1L;

  public ProtocolChangedException(int code, String message) {
    super(code, message);
  }
}
