package io.fluvial.exceptions;

/** The commit may be in the table. Look at the history before writing again. */
public final class CommitStateUnknownException extends FluvialException {
  private static final long serialVersionUID = 1L;

  public CommitStateUnknownException(int code, String message) {
    super(code, message);
  }
}
