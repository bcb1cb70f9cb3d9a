package io.fluvial.internal.stream;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.write.EpochWrite;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.streaming.OutputMode;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The sink of writeStream.start(path). It has Spark's older interface, since only that is told the
 * writer's partitionBy and clusterBy.
 */
public final class PathSink implements Sink {
  private final Log log;
  private final CaseInsensitiveStringMap options;
  private final List<String> partitionBy;
  private final boolean isComplete;

  public PathSink(
      SparkSession spark, Log log, CaseInsensitiveStringMap options, List<String> partitionBy,
      OutputMode mode) {
    isComplete = mode.equals(OutputMode.Complete());
    if (!isComplete && !mode.equals(OutputMode.Append())) {
      throw Errors.unsupported(
          "a table does not support %s mode. Use append or complete, or merge in foreachBatch.",
          mode);
    }
    EpochWrite.check(spark, options);
    this.log = log;
    this.options = options;
    this.partitionBy = partitionBy;
  }

  @Override
  public void addBatch(long epoch, Dataset<Row> rows) {
    EpochWrite.run(log, options, partitionBy, isComplete, epoch, rows);
  }

  @Override
  public String toString() {
    return "FluvialSink[" + log.location() + "]";
  }
}
