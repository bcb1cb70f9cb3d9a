package io.fluvial.internal.read;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.stream.TableSource;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.QueryScope;
import io.fluvial.internal.table.Schemas;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A table's change feed, as Spark sees it. */
public final class ChangeFeedTable implements SupportsRead {
  private final FluvialTable table;
  private final CaseInsensitiveStringMap options;
  /** Null unless the range has an end, whose columns the rows then have. */
  private final ScanPlan closedRange;
  private final StructType tableSchema;

  ChangeFeedTable(FluvialTable table, CaseInsensitiveStringMap options) {
    if (table.isTimeTravel() || TimeTravel.isAskedFor(options)) {
      throw Errors.invalid(
          "cannot read the change feed as of a version or time. Give endingVersion or "
          + "endingTimestamp instead.");
    }
    this.table = table;
    this.options = options;
    closedRange = FeedRange.hasEnd(options)
        ? planUntil(table.snapshot().version(), Packing.of(table.spark()))
        : null;
    StructType stored =
        closedRange == null ? table.snapshot().storedSchema() : closedRange.schema();
    tableSchema = Schemas.withoutDeltaMetadata(stored).asNullable();
    for (String name : List.of("_change_type", "_commit_version", "_commit_timestamp")) {
      if (Stream.of(tableSchema.fieldNames()).anyMatch(name::equalsIgnoreCase)) {
        throw Errors.invalid(
            "cannot read the change feed of %s, which has a column %s of its own. Rename it.",
            table.name(), name);
      }
    }
  }

  /** Whose changes these are. */
  public FluvialTable table() {
    return table;
  }

  @Override
  public String name() {
    return table.name();
  }

  @Override
  public Column[] columns() {
    return CatalogV2Util.structTypeToV2Columns(feedSchema());
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ, TableCapability.MICRO_BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap repeated) {
    long newest = closedRange == null ? table.pin(QueryScope.current()).version()
                                      : table.snapshot().version();
    return new FluvialScanBuilder(
        table.spark(), new Changes(this, newest), feedSchema(),
        read -> {}, folder -> new TableSource(table, options, feedSchema(), folder));
  }

  private StructType feedSchema() {
    return tableSchema.add("_change_type", DataTypes.StringType)
        .add("_commit_version", DataTypes.LongType)
        .add("_commit_timestamp", DataTypes.TimestampType);
  }

  /** Not before it is needed, since a stream has no range. */
  private ScanPlan planUntil(long newest, Packing packing) {
    return FeedRange.of(table.spark(), options).until(newest).plan(table.log(), packing);
  }

  private record Changes(ChangeFeedTable feed, long newest) implements ScanSource {
    @Override
    public Log log() {
      return feed.table.log();
    }

    @Override
    public StructType schema() {
      return feed.tableSchema;
    }

    @Override
    public StructType partitionSchema() {
      return ScanSource.only(
          schema(),
          feed.closedRange == null ? feed.table.snapshot().partitionColumns()
                                   : feed.closedRange.partitionColumns());
    }

    @Override
    public boolean isFeed() {
      return true;
    }

    @Override
    public String description() {
      return "change feed";
    }

    @Override
    public ScanPlan plan(String condition, Integer limit, Packing packing) {
      ScanPlan all = feed.closedRange == null ? feed.planUntil(newest, packing) : feed.closedRange;
      return condition == null ? all : all.where(condition, packing);
    }
  }
}
