package io.fluvial.exceptions;

/** The schema, partitioning or properties changed. */
public final class MetadataChangedException extends DeltaConcurrentModificationException {
  private static final long serialVersionUID = 1L;

  public MetadataChangedException(int code, String message) {
    super(code, message);
  }
}
