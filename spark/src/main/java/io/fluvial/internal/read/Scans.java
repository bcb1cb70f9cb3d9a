package io.fluvial.internal.read;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.stream.TableSource;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.QueryScope;
import io.fluvial.internal.table.Settings;
import io.fluvial.internal.table.Snapshot;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The way in to reading. */
public final class Scans {
  /** Metadata columns. The file's number is cluster::FileNumbers' for the pinned snapshot. */
  public static final String FILE = "_file";
  public static final String FILE_NUMBER = "_file_number";
  public static final String POSITION = "_pos";
  public static final String ROW_ID = "_row_id";
  public static final String ROW_COMMIT_VERSION = "_row_commit_version";

  private Scans() {}

  /** What a reader with these options loads from a path: a version, or the change feed. */
  public static Table load(SparkSession spark, Log log, CaseInsensitiveStringMap options) {
    Optional<Snapshot> older = TimeTravel.resolve(spark, log, options);
    Snapshot snapshot = older.orElseGet(log::latest);
    FluvialTable table = new FluvialTable(
        spark, FluvialTable.nameOf(snapshot.log()), snapshot, older.isPresent(), true, Map.of());
    return wantsChangeFeed(options) ? new ChangeFeedTable(table, options) : table;
  }

  public static boolean wantsChangeFeed(CaseInsensitiveStringMap options) {
    return Stream.of("readChangeFeed", "readChangeData")
        .anyMatch(name -> Settings.parseFlag(name, options.getOrDefault(name, "false")));
  }

  /** Pins the table in the current QueryScope, and records there what its scan reads. */
  public static ScanBuilder builder(FluvialTable table, CaseInsensitiveStringMap options) {
    // Both would change the columns, which Spark has fixed by now.
    if (wantsChangeFeed(options)) {
      throw Errors.unsupported(
          "cannot read the change feed of %s by its name in this session. Add "
              + "io.fluvial.spark.FluvialExtensions to spark.sql.extensions, or load its path.",
          table.name());
    }
    if (TimeTravel.isAskedFor(options) && !table.isTimeTravel()) {
      throw Errors.unsupported(
          "cannot apply %s or %s to %s here. Use VERSION AS OF, or load the table's path.",
          TimeTravel.VERSION, TimeTravel.TIMESTAMP, table.name());
    }
    QueryScope scope = QueryScope.current();
    StructType schema = table.snapshot().schema();
    return new FluvialScanBuilder(
        table.spark(), new SnapshotSource(table.pin(scope), schema), schema, condition -> {
          if (!table.isTimeTravel()) {
            scope.recordRead(table.log(), condition);
          }
        }, folder -> new TableSource(table, options, schema, folder));
  }

  public static MetadataColumn[] metadataColumns(Snapshot snapshot) {
    return MetadataColumns.of(snapshot);
  }
}
