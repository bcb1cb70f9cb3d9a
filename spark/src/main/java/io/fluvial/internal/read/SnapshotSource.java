package io.fluvial.internal.read;

import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Snapshot;
import java.util.List;
import org.apache.spark.sql.types.StructType;

/** The rows of one version. */
record SnapshotSource(Snapshot snapshot, StructType schema) implements ScanSource {
  @Override
  public Log log() {
    return snapshot.log();
  }

  @Override
  public StructType partitionSchema() {
    return ScanSource.only(schema, snapshot.partitionColumns());
  }

  @Override
  public boolean isFeed() {
    return false;
  }

  @Override
  public String description() {
    return "version " + snapshot.version();
  }

  @Override
  public ScanPlan plan(String condition, Integer limit, Packing packing) {
    return new ScanPlan(Engine.call(
        "scan.ofSnapshot", "snapshot", snapshot.handle(), "condition", condition, "limit", limit,
        "packing", packing));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof SnapshotSource source && key().equals(source.key());
  }

  @Override
  public int hashCode() {
    return key().hashCode();
  }

  private List<Object> key() {
    return List.of(log().location().uri(), snapshot.tableId(), snapshot.version());
  }
}
