package io.fluvial.exceptions;

/** Fluvial cannot honour the feature that the message names. */
public final class UnsupportedFeatureException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public UnsupportedFeatureException(int code, String message) {
    super(code, message);
  }
}
