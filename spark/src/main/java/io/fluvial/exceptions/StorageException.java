package io.fluvial.exceptions;

/** The store refused or failed a request, or lacks a file. */
public final class StorageException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public StorageException(int code, String message) {
    super(code, message);
  }
}
