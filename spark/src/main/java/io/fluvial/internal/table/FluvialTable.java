package io.fluvial.internal.table;

import static org.apache.spark.sql.connector.catalog.TableCapability.AUTOMATIC_SCHEMA_EVOLUTION;
import static org.apache.spark.sql.connector.catalog.TableCapability.BATCH_READ;
import static org.apache.spark.sql.connector.catalog.TableCapability.BATCH_WRITE;
import static org.apache.spark.sql.connector.catalog.TableCapability.MICRO_BATCH_READ;
import static org.apache.spark.sql.connector.catalog.TableCapability.OVERWRITE_BY_FILTER;
import static org.apache.spark.sql.connector.catalog.TableCapability.OVERWRITE_DYNAMIC;
import static org.apache.spark.sql.connector.catalog.TableCapability.STREAMING_WRITE;
import static org.apache.spark.sql.connector.catalog.TableCapability.TRUNCATE;

import io.fluvial.internal.catalog.TableFacts;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Scans;
import io.fluvial.internal.rows.RowOperations;
import io.fluvial.internal.write.Writes;
import java.util.EnumSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.catalog.SupportsDeleteV2;
import org.apache.spark.sql.connector.catalog.SupportsMetadataColumns;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsRowLevelOperations;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.constraints.Constraint;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.RowLevelOperationBuilder;
import org.apache.spark.sql.connector.write.RowLevelOperationInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A table that exists, as Spark sees it.
 *
 * @param snapshot the version that queries are analysed against; they read {@link #pin}
 * @param isTimeTravel whether that version was asked for, and so is also the one to read
 * @param isFromProvider whether it came by a format's name. DataFrameWriter hands every save mode
 *     to the provider only if such a table lacks BATCH_WRITE, and DataStreamWriter its
 *     partitionBy only without STREAMING_WRITE.
 * @param catalogProperties what a catalog knows of it, such as its owner
 */
public record FluvialTable(
    SparkSession spark, String name, Snapshot snapshot, boolean isTimeTravel,
    boolean isFromProvider, Map<String, String> catalogProperties)
    implements SupportsRead, SupportsWrite, SupportsMetadataColumns, SupportsRowLevelOperations,
               SupportsDeleteV2 {
  /** The newest version at a path. */
  public static FluvialTable latest(SparkSession spark, Log log) {
    return new FluvialTable(spark, nameOf(log), log.latest(), false, false, Map.of());
  }

  public static String nameOf(Log log) {
    return "fluvial.`" + log.location().hadoopPath().replace("`", "``") + "`";
  }

  public Log log() {
    return snapshot.log();
  }

  /**
   * The version that the query works on: the newest when it first asks. A DataFrame or a view may
   * have been analysed long before.
   */
  public Snapshot pin(QueryScope scope) {
    if (isTimeTravel) {
      return snapshot;
    }
    Snapshot pinned = scope.pin(log(), log()::latest);
    if (pinned != snapshot && !Schemas.stillReads(snapshot.storedSchema(), pinned.storedSchema())) {
      throw Errors.of(
          Errors.SCHEMA_CHANGED,
          ("the columns of %s have changed since this query was analysed, at version %d. Make the "
           + "DataFrame, view or DeltaTable again.")
              .formatted(name, snapshot.version()));
    }
    return pinned;
  }

  /** As {@link #pin}, for a query that changes the table. */
  public Snapshot pinForChange(QueryScope scope) {
    if (isTimeTravel) {
      throw Errors.invalid(
          "cannot change %s as of version %d. Name the table without a version or time.", name,
          snapshot.version());
    }
    return pin(scope);
  }

  @Override
  public String id() {
    return snapshot.tableId();
  }

  @Override
  public String version() {
    return Long.toString(snapshot.version());
  }

  @Override
  public Column[] columns() {
    return Writes.columns(snapshot);
  }

  @Override
  public Transform[] partitioning() {
    return TableFacts.partitioning(snapshot);
  }

  @Override
  public Map<String, String> properties() {
    return TableFacts.properties(this);
  }

  /**
   * None: they show as properties, and the engine enforces them. Spark would check each row again,
   * before its generated columns are computed, and let a null result pass.
   */
  @Override
  public Constraint[] constraints() {
    return new Constraint[0];
  }

  @Override
  public Set<TableCapability> capabilities() {
    Set<TableCapability> capabilities = EnumSet.of(
        BATCH_READ, MICRO_BATCH_READ, TRUNCATE, OVERWRITE_BY_FILTER, OVERWRITE_DYNAMIC,
        AUTOMATIC_SCHEMA_EVOLUTION);
    if (!isFromProvider) {
      capabilities.add(BATCH_WRITE);
      capabilities.add(STREAMING_WRITE);
    }
    return capabilities;
  }

  @Override
  public MetadataColumn[] metadataColumns() {
    return Scans.metadataColumns(snapshot);
  }

  @Override
  public boolean canRenameConflictingMetadataColumns() {
    return true;
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return Scans.builder(this, options);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    return Writes.builder(this, info);
  }

  @Override
  public RowLevelOperationBuilder newRowLevelOperationBuilder(RowLevelOperationInfo info) {
    return RowOperations.builder(this, info);
  }

  @Override
  public boolean canDeleteWhere(Predicate[] predicates) {
    return RowOperations.canDeleteWhere(this, predicates);
  }

  @Override
  public void deleteWhere(Predicate[] predicates) {
    RowOperations.deleteWhere(this, predicates);
  }

  @Override
  public boolean truncateTable() {
    return RowOperations.truncate(this);
  }

  /**
   * Spark finds the cached plans that a write outdates by this, so the version is no part of it.
   */
  @Override
  public boolean equals(Object other) {
    return other instanceof FluvialTable table
        && log().location().uri().equals(table.log().location().uri())
        && isTimeTravel == table.isTimeTravel
        && (!isTimeTravel || (id().equals(table.id()) && version().equals(table.version())));
  }

  @Override
  public int hashCode() {
    return Objects.hash(log().location().uri(), isTimeTravel);
  }

  @Override
  public String toString() {
    return name;
  }
}
