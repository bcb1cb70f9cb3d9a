package io.fluvial.internal.stream;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.execution.streaming.checkpointing.CheckpointFileManager;

/**
 * A source's first offset, in its folder of the checkpoint. Spark stores only the ends of batches,
 * and asks for the start again when it replays the first, by when the table may have moved on.
 */
final class StoredStart implements AutoCloseable {
  private final Path file;
  private final CheckpointFileManager files;

  StoredStart(String folder, Configuration hadoop) {
    file = new Path(folder, "start");
    files = CheckpointFileManager.create(file.getParent(), hadoop);
  }

  Optional<String> read() {
    if (!files.exists(file)) {
      return Optional.empty();
    }
    try (InputStream bytes = files.open(file)) {
      return Optional.of(new String(bytes.readAllBytes(), UTF_8).strip());
    } catch (IOException failure) {
      throw new UncheckedIOException("Cannot read " + file, failure);
    }
  }

  /** Whole or not at all, and never over that of another run. */
  void write(String offset) {
    files.mkdirs(file.getParent());
    var bytes = files.createAtomic(file, false);
    try {
      bytes.write(offset.getBytes(UTF_8));
      bytes.close();
    } catch (IOException failure) {
      bytes.cancel();
      throw new UncheckedIOException("Cannot write " + file, failure);
    }
  }

  @Override
  public void close() {
    files.close();
  }

  @Override
  public String toString() {
    return file.toString();
  }
}
