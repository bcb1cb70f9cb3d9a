package io.fluvial.internal.read;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.table.Schemas;
import java.io.Serial;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.types.StructType;

/** The files of a scan, dealt into partitions, on the driver. It never changes. */
public final class ScanPlan {
  private final Handle handle;
  private final JsonNode facts;
  private final long skippedFiles;
  private volatile OptionalLong rows;

  /** From a call that ends in KeepScanPlan. */
  public ScanPlan(JsonNode reply) {
    this(reply, reply.path("skipped").asLong());
  }

  private ScanPlan(JsonNode reply, long skippedFiles) {
    handle = new Handle(reply.get("handle"));
    facts = reply;
    this.skippedFiles = skippedFiles;
  }

  /** For a {@link ReaderFactory} of the same {@link #definition}. */
  public InputPartition[] partitions() {
    InputPartition[] partitions = new InputPartition[facts.get("partitions").asInt()];
    Arrays.setAll(partitions, index -> new Planned(handle, index));
    return partitions;
  }

  /** What the files are read as: the text of cluster::DefinitionToWire. */
  public String definition() {
    return facts.get("definition").asText();
  }

  /** Of the definition. */
  StructType schema() {
    return Schemas.parse(facts.get("schema").asText());
  }

  List<String> partitionColumns() {
    return facts.get("partitionColumns").valueStream().map(JsonNode::asText).toList();
  }

  /** Without the files that have no row for which the condition is true. */
  ScanPlan where(String condition, Packing packing) {
    JsonNode reply =
        Engine.call("scan.where", "plan", handle, "condition", condition, "packing", packing);
    return new ScanPlan(reply, skippedFiles + files() - reply.get("files").asLong());
  }

  long files() {
    return facts.get("files").asLong();
  }

  long skippedFiles() {
    return skippedFiles;
  }

  long bytes() {
    return facts.get("bytes").asLong();
  }

  OptionalLong rows() {
    if (rows == null) {
      JsonNode count = Engine.call("scan.rows", "plan", handle);
      rows = count.isNull() ? OptionalLong.empty() : OptionalLong.of(count.asLong());
    }
    return rows;
  }

  static String wireOf(InputPartition partition) {
    return (partition instanceof Planned planned ? planned.sent() : (Sent) partition).wire();
  }

  /** It is written out only when its task is sent, so that the driver never holds them all. */
  private static final class Planned implements InputPartition {
    @Serial
    private static final long serialVersionUID = 1;

    private final transient Handle plan;
    private final int index;

    Planned(Handle plan, int index) {
      this.plan = plan;
      this.index = index;
    }

    Sent sent() {
      return new Sent(Engine.call("scan.partition", "plan", plan, "index", index).asText());
    }

    @Serial
    private Object writeReplace() {
      return sent();
    }
  }

  private record Sent(String wire) implements InputPartition {}
}
