package io.fluvial.internal.read;

import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.Resources;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Reads the partitions of a {@link ScanPlan}, on executors.
 *
 * @param condition on the layout's stored columns, by which row groups are skipped; or null
 * @param limit the rows after which a partition may end; or null
 */
public record ReaderFactory(
    TableLocation location, Resources resources, String definition, Layout layout, String condition,
    Integer limit) implements PartitionReaderFactory {
  @Override
  public boolean supportColumnarReads(InputPartition partition) {
    return true;
  }

  @Override
  public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
    return new ScanReader(
        location, layout,
        Engine.call(
            "scan.open", "location", location, "resources", resources, "definition", definition,
            "isFeed", layout.isFeed(), "shape", layout.shape(), "withRowIds", layout.withRowIds(),
            "withPositions", layout.withPositions(), "condition", condition, "limit", limit,
            "partition", ScanPlan.wireOf(partition)));
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition partition) {
    throw Errors.of(Errors.BUG, "Spark asked for rows instead of columns. Please report this.");
  }

  @Override
  public String toString() {
    return "readers of " + location;
  }
}
