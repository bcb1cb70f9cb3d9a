package io.fluvial.internal.read;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.arrow.BatchReader;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.storage.TableLocation;
import java.util.Arrays;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.util.TaskCompletionListener;
import scala.Option;

/** One partition's batches. Spark closes it when the task ends, however that happens. */
final class ScanReader implements PartitionReader<ColumnarBatch> {
  private final TableLocation location;
  private final Layout layout;
  private final JsonNode ranges;
  private final BatchReader batches;
  /** The part of a file that the batch is from. */
  private JsonNode range;
  private String fileUri;
  private ColumnarBatch batch;

  ScanReader(TableLocation location, Layout layout, JsonNode opened) {
    this.location = location;
    this.layout = layout;
    ranges = opened.get("ranges");
    batches = new BatchReader(new Handle(opened.get("stream")));
  }

  @Override
  public boolean next() {
    batch = null;
    if (!batches.next()) {
      InputFileBlockHolder.unset();
      return false;
    }
    JsonNode now = ranges.get(batches.column(layout.rangeIndex(), DataTypes.IntegerType).getInt(0));
    if (now != range) {
      range = now;
      fileUri = uriOf(range.get("path").asText());
      InputFileBlockHolder.set(fileUri, range.get("start").asLong(), range.get("length").asLong());
    }
    ColumnVector[] columns = new ColumnVector[layout.output().size()];
    Arrays.setAll(columns, i -> column(layout.output().fields()[i]));
    batch = new ColumnarBatch(columns, batches.rowCount());
    return true;
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  /**
   * Spark also calls this when the task opens another reader of the same scan, and may then go on
   * with this one's batch, as in RDD.zip or cartesian.
   */
  @Override
  public void close() {
    TaskContext task = TaskContext.get();
    if (batch == null || task == null || task.isCompleted()) {
      batches.close();
    } else {
      task.addTaskCompletionListener((TaskCompletionListener) ended -> batches.close());
    }
  }

  /** As Hadoop spells it. */
  private String uriOf(String path) {
    boolean isUri = path.matches("(?s)[A-Za-z][A-Za-z0-9+.-]*://.*");
    String prefix = isUri ? "" : path.startsWith("/") ? "file:" : location.hadoopPath() + "/";
    return new Path(prefix + path).toUri().toString();
  }

  private ColumnVector column(StructField field) {
    Option<Object> stored = layout.stored().getFieldIndex(field.name());
    return stored.isDefined() ? batches.column((Integer) stored.get(), field.dataType())
                              : otherColumn(MetadataColumns.ownNameOf(field), field.dataType());
  }

  private ColumnVector otherColumn(String name, DataType type) {
    int extras = layout.extrasIndex();
    return switch (name) {
      case "_change_type", Scans.ROW_ID, "row_id" -> batches.column(extras, type);
      case "_commit_version", Scans.ROW_COMMIT_VERSION, "row_commit_version" ->
        batches.column(extras + 1, type);
      case "_commit_timestamp" -> batches.column(extras + 2, type);
      case Scans.POSITION, "row_index" -> batches.column(layout.positionIndex(), type);
      case Scans.FILE, "file_path" -> text(fileUri);
      case "file_name" -> text(fileUri.substring(fileUri.lastIndexOf('/') + 1));
      case Scans.FILE_NUMBER -> number("number", 1, type);
      case "file_size" -> number("size", 1, type);
      case "file_block_start" -> number("start", 1, type);
      case "file_block_length" -> number("length", 1, type);
      case "file_modification_time" -> number("millis", 1000, type);
      case "base_row_id" -> number("baseRowId", 1, type);
      case "default_row_commit_version" -> number("defaultRowCommitVersion", 1, type);
      case MetadataColumns.STRUCT -> struct((StructType) type);
      default ->
        throw Errors.of(Errors.BUG, "a scan has no column " + name + ". Please report this.");
    };
  }

  private ColumnVector struct(StructType type) {
    return new StructOfColumns(
        batches.rowCount(), type,
        Arrays.stream(type.fields())
            .map(field -> otherColumn(field.name(), field.dataType()))
            .toArray(ColumnVector[] ::new));
  }

  private ColumnVector text(String value) {
    ConstantColumnVector column =
        new ConstantColumnVector(batches.rowCount(), DataTypes.StringType);
    column.setUtf8String(UTF8String.fromString(value));
    return column;
  }

  private ColumnVector number(String fact, long factor, DataType type) {
    ConstantColumnVector column = new ConstantColumnVector(batches.rowCount(), type);
    if (range.has(fact)) {
      column.setLong(range.get(fact).asLong() * factor);
    } else {
      column.setNull();
    }
    return column;
  }
}
