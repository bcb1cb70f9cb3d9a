package io.fluvial.internal.write;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Snapshot;
import io.fluvial.internal.write.WriteRequest.Mode;
import io.fluvial.internal.write.WriteRequest.SchemaMode;
import io.fluvial.internal.write.WriteRequest.Shape;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.QueryPlanningTracker;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.LogicalRDD$;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.datasources.DataSourceUtils;
import org.apache.spark.sql.execution.streaming.runtime.MicroBatchExecution;
import org.apache.spark.sql.execution.streaming.runtime.StreamExecution;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.slf4j.LoggerFactory;

/**
 * One batch of a streaming query, planned against the table as it is then. Its commit has the
 * query's id and the epoch as a txn action. An epoch that the table has already still runs, for
 * the sake of the query's state, but its tasks store nothing.
 */
public final class EpochWrite {
  private final WriterOptions options;
  private final Destination destination;
  private final StructType rows;

  /** For the query that this thread runs and is planning. */
  private EpochWrite(WriterOptions options, Log log, long epoch, StructType rows) {
    SparkSession spark = options.spark();
    this.options = options;
    this.rows = rows;
    destination = Destination.at(
        spark, log,
        CommitOptions.plain(spark, options.given()).withAppVersion(queryId(spark), epoch));
  }

  /** Throws if a sink cannot honour the options. */
  public static void check(SparkSession spark, CaseInsensitiveStringMap given) {
    optionsOf(spark, given);
  }

  /** For writeStream.start(path). It may make the table. */
  public static void run(
      Log log, CaseInsensitiveStringMap given, List<String> partitionBy, boolean isComplete,
      long epoch, org.apache.spark.sql.Dataset<Row> batch) {
    Dataset<Row> data = (Dataset<Row>) batch;
    SparkSession spark = data.sparkSession();
    WriterOptions options = optionsOf(spark, given);
    QueryExecution planned = data.queryExecution();
    // Spark has planned the batch already, and with it any static scan of this very table.
    EpochWrite write = QueryPlanningTracker.withTracker(
        planned.tracker(), () -> new EpochWrite(options, log, epoch, data.schema()));
    Shape shape = new Shape(
        partitionBy, PathWrite.columns(options, DataSourceUtils.CLUSTERING_COLUMNS_KEY()),
        options.newTableProperties());
    Write built = write.build(isComplete, shape);
    WriteBuilder builder = new WriteBuilder() {
      @Override
      public Write build() {
        return built;
      }
    };
    // Planning the query again would lose its state.
    LogicalRDD result = LogicalRDD$.MODULE$.fromDataset(planned.toRdd(), data, false);
    PathWrite.append(spark, FluvialTable.nameOf(log), builder, Dataset.ofRows(spark, result));
  }

  /** Spark gives any other write an id of its own, also inside foreachBatch. */
  static boolean isOfStream(SparkSession spark, LogicalWriteInfo info) {
    return info.queryId().equals(queryId(spark));
  }

  /** For writeStream.toTable. Spark asks for each epoch, but keeps the table that it first had. */
  static WriteBuilder builder(Log log, LogicalWriteInfo info) {
    SparkSession spark = SparkSession.active();
    String epoch = spark.sparkContext().getLocalProperty(MicroBatchExecution.BATCH_ID_KEY());
    if (epoch == null) {
      throw Errors.unsupported("a table takes no continuous stream. Use another trigger.");
    }
    EpochWrite write =
        new EpochWrite(optionsOf(spark, info.options()), log, Long.parseLong(epoch), info.schema());
    return new SupportsTruncate() {
      private boolean isComplete;

      @Override
      public WriteBuilder truncate() {
        isComplete = true;
        return this;
      }

      @Override
      public Write build() {
        return write.build(isComplete, write.keptShape(isComplete));
      }
    };
  }

  private FluvialWrite build(boolean isComplete, Shape shape) {
    CommitOptions commit = destination.commit();
    Mode mode = modeOf(isComplete);
    WriteRequest request = new WriteRequest(
        options.rows(rows, false),
        new WriteRequest.Change(mode, options.schemaMode(mode), null, shape), null,
        Map.of(
            "outputMode", isComplete ? "Complete" : "Append", "queryId", commit.appId(), "epochId",
            commit.appVersion().toString()));
    Shuffle shuffle = WriteJob.check(destination, request)
                          .map(planned -> Shuffle.of(options, planned, rows))
                          .orElse(Shuffle.NONE);
    return new FluvialWrite(destination, request, rows, shuffle, (job, files) -> {
      if (!job.commit(files).committed()) {
        LoggerFactory.getLogger(EpochWrite.class)
            .warn(
                "{} has epoch {} of the query {} already, so it is not written again.",
                destination.log().location(), commit.appVersion(), commit.appId());
      }
    });
  }

  /** Spark does not pass on the writer's, and a new schema would come without any. */
  private Shape keptShape(boolean isComplete) {
    // It also throws if the table has been dropped, which would else be made again without a name.
    Snapshot table = destination.log().latest();
    if (options.schemaMode(modeOf(isComplete)) != SchemaMode.OVERWRITE) {
      return Shape.OF_TABLE;
    }
    return new Shape(
        table.partitionColumns(), table.clusteringColumns().stream().map(SqlText::path).toList(),
        Map.of());
  }

  private static Mode modeOf(boolean isComplete) {
    return isComplete ? Mode.OVERWRITE : Mode.APPEND;
  }

  private static WriterOptions optionsOf(SparkSession spark, CaseInsensitiveStringMap given) {
    WriterOptions options = new WriterOptions(spark, given);
    for (String name : List.of("txnAppId", "txnVersion", "replaceWhere")) {
      refuseIf(given.containsKey(name), name);
    }
    refuseIf(options.overwriteMode(Mode.OVERWRITE) != Mode.OVERWRITE, "partitionOverwriteMode");
    return options;
  }

  private static void refuseIf(boolean isAskedFor, String name) {
    if (isAskedFor) {
      throw Errors.unsupported(
          "a streaming sink does not take the option %s. Give it to a write in foreachBatch.",
          name);
    }
  }

  private static String queryId(SparkSession spark) {
    return spark.sparkContext().getLocalProperty(StreamExecution.QUERY_ID_KEY());
  }
}
