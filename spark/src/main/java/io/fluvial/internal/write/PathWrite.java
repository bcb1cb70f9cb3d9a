package io.fluvial.internal.write;

import static org.apache.spark.sql.connector.catalog.TableCapability.ACCEPT_ANY_SCHEMA;
import static org.apache.spark.sql.connector.catalog.TableCapability.BATCH_WRITE;

import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Snapshot;
import io.fluvial.internal.write.WriteRequest.Mode;
import io.fluvial.internal.write.WriteRequest.Shape;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.catalyst.plans.logical.AppendData;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.datasources.DataSourceUtils;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;

/** DataFrameWriter.save. The engine matches the columns by name, and may make the table. */
public final class PathWrite {
  private PathWrite() {}

  public static void run(
      SparkSession spark, Log log, SaveMode mode, CaseInsensitiveStringMap given,
      Dataset<Row> data) {
    WriterOptions options = new WriterOptions(spark, given);
    CommitOptions commit = options.commit();
    StructType rows = data.schema();
    Shape shape = new Shape(
        columns(options, DataSourceUtils.PARTITIONING_COLUMNS_KEY()),
        columns(options, DataSourceUtils.CLUSTERING_COLUMNS_KEY()), options.newTableProperties());
    WriteRequest request = request(log, mode, options, rows, shape);
    WriteJob.check(Destination.at(spark, log, commit), request).ifPresentOrElse(planned -> {
      WriteBuilder builder = new WriteBuilder() {
        @Override
        public Write build() {
          return new FluvialWrite(
              Destination.at(spark, log, commit), request, rows, Shuffle.of(options, planned, rows),
              WriteJob::commit);
        }
      };
      append(spark, FluvialTable.nameOf(log), builder, data);
    }, () -> commit.spend(spark));
  }

  /** For saveAsTable, whose overwrite is that of save. */
  public static WriteBuilder overwrite(
      SparkSession spark, Log log, NewTable given, LogicalWriteInfo info) {
    WriterOptions options = new WriterOptions(spark, info.options());
    Shape shape = new Shape(given.partitionBy(), given.clusterBy(), options.newTableProperties());
    return FluvialWrite.replacing(FluvialWrite.checked(
        Destination.at(spark, log, options.commit()),
        request(log, SaveMode.Overwrite, options, info.schema(), shape), options, info.schema()));
  }

  private static WriteRequest request(
      Log log, SaveMode asked, WriterOptions options, StructType rows, Shape shape) {
    Mode mode = switch (asked) {
      case Append -> Mode.APPEND;
      case Overwrite -> options.overwriteMode(options.sessionOverwriteMode());
      case ErrorIfExists -> Mode.ERROR_IF_EXISTS;
      case Ignore -> Mode.IGNORE;
    };
    ReplaceWhere replaceWhere = null;
    if (mode == Mode.OVERWRITE && options.replaceWhere().isPresent()) {
      StructType table = log.latestIfExists().map(Snapshot::schema).orElse(new StructType());
      replaceWhere = ReplaceWhere.of(options.spark(), options.replaceWhere().get(), table, rows);
    }
    return new WriteRequest(
        options.rows(rows, false),
        new WriteRequest.Change(mode, options.schemaMode(mode), replaceWhere, shape), null);
  }

  static List<String> columns(WriterOptions options, String key) {
    String encoded = options.given().get(key);
    return encoded == null ? List.of()
                           : Scala.toJava(DataSourceUtils.decodePartitioningColumns(encoded));
  }

  /** Spark only runs the tasks, so to it every mode is an append. */
  static void append(SparkSession spark, String name, WriteBuilder builder, Dataset<Row> data) {
    WriteOnlyTable table = new WriteOnlyTable(
        name, new Column[0], Set.of(BATCH_WRITE, ACCEPT_ANY_SCHEMA), info -> builder);
    AppendData append = AppendData.byName(
        DataSourceV2Relation.create(table, Option.empty(), Option.empty()),
        data.queryExecution().commandExecuted(), Scala.map(Map.of()));
    spark.sessionState().executePlan(append, CommandExecutionMode.ALL()).assertCommandExecuted();
  }
}
