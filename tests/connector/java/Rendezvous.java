import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;

/** Stops a task at a chosen row. SQL calls it through reflect(). */
public final class Rendezvous {
  private static final long POLL_NANOS = 20_000_000;

  private Rendezvous() {}

  /**
   * The first caller with this name makes a link of that name to its process id, and waits for the
   * file "released" beside it, whatever Spark does to the task. Later callers pass.
   */
  public static String hold(String name) throws IOException {
    Path link = Path.of(name);
    try {
      Files.createSymbolicLink(link, Path.of(Long.toString(ProcessHandle.current().pid())));
    } catch (FileAlreadyExistsException taken) {
      return "passed";
    }
    boolean isInterrupted = false;
    while (!Files.exists(link.resolveSibling("released"))) {
      LockSupport.parkNanos(POLL_NANOS);
      isInterrupted |= Thread.interrupted();
    }
    if (isInterrupted) {
      Thread.currentThread().interrupt();
    }
    return "passed";
  }
}
