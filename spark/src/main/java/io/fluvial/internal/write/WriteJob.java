package io.fluvial.internal.write;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.read.Caches;
import io.fluvial.internal.table.Resources;
import io.fluvial.internal.table.Schemas;
import io.fluvial.internal.table.Snapshot;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;

/** The driver's side of one commit, from its plan on. It ends by a commit or an abort. */
final class WriteJob {
  private final Destination destination;
  private final Handle handle;
  private final JsonNode metadata;
  private final String taskPlan;
  private boolean hasEnded;

  WriteJob(Destination destination, WriteRequest request) {
    this.destination = destination;
    Snapshot base = destination.baseNow();
    JsonNode reply = Engine.call(
        "write.begin", "table", destination.log().handle(), "base",
        base == null ? null : base.handle(), "transaction", destination.commit(), "request",
        request);
    handle = new Handle(reply.get("handle"));
    metadata = reply.get("metadata");
    taskPlan = reply.path("tasks").textValue();
  }

  /**
   * Throws what would stop the write, and keeps nothing. Gives the table as it would be, unless
   * there is nothing to do.
   */
  static Optional<PlannedTable> check(Destination destination, WriteRequest request) {
    WriteJob job = new WriteJob(destination, request);
    job.handle.close();
    Optional<PlannedTable> planned =
        Optional.ofNullable(job.metadata)
            .map(
                table
                -> new PlannedTable(
                    Schemas.parse(table.get("schemaString").asText()),
                    table.get("partitionColumns").valueStream().map(JsonNode::asText).toList(),
                    Engine.texts(table.path("configuration"))));
    if (request.rows() != null) {
      planned.ifPresent(
          table -> Writes.requireFormulasFreeOfZone(destination.spark(), table.storedSchema()));
    }
    return planned;
  }

  TaskWriters writers(StructType rows, int tasks) {
    return new TaskWriters(
        destination.log().location(), Resources.ofTask(destination.spark()), taskPlan, rows, tasks);
  }

  synchronized Commit commit(WriterCommitMessage[] messages) {
    // From here on the engine alone knows whether the files may be deleted.
    hasEnded = true;
    Commit commit;
    try (handle) {
      commit = Commit.of(Engine.call(
          "write.commit", "job", handle, "outputs", outputs(messages), "reads",
          destination.scope().readsOf(destination.log())));
    }
    destination.commit().spend(destination.spark());
    if (commit.committed()) {
      Caches.refresh(destination.spark(), destination.log());
    }
    return commit;
  }

  /** Deletes the finished tasks' files. Spark also calls it after a commit has failed. */
  synchronized void abort(WriterCommitMessage[] messages) {
    if (!hasEnded) {
      hasEnded = true;
      handle.close();
      Engine.call(
          "write.delete", "table", destination.log().handle(), "outputs", outputs(messages));
    }
  }

  private static List<String> outputs(WriterCommitMessage[] messages) {
    return Arrays.stream(messages)
        .filter(Objects::nonNull)
        .map(message -> ((TaskWriters.Output) message).wire())
        .filter(Objects::nonNull)
        .toList();
  }
}
