package io.fluvial.internal.catalog;

import io.fluvial.internal.read.TimeTravel;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Snapshot;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.catalog.CatalogUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Where a name leads. Nothing has been read there yet.
 *
 * @param entry the session catalog's, or else null
 * @param catalogName null for a path
 */
public record Address(SparkSession spark, Log log, CatalogTable entry, String catalogName) {
  public static Address ofPath(SparkSession spark, String path) {
    return new Address(spark, Log.at(spark, TableLocation.of(spark, path, Map.of())), null, null);
  }

  public static Address ofEntry(SparkSession spark, CatalogTable entry) {
    TableLocation location = TableLocation.of(
        spark, CatalogUtils.URIToString(entry.location()), toJava(entry.storage().properties()));
    return new Address(spark, Log.at(spark, location), entry, entry.identifier().unquotedString());
  }

  public String provider() {
    return entry == null ? Providers.FLUVIAL : entry.provider().get();
  }

  public FluvialTable latest() {
    return table(log.latest(), false);
  }

  /** The newest version, or the one that the end of the path names, as in {@code /events@v3}. */
  public Optional<FluvialTable> atPath() {
    return TimeTravel.resolve(spark, log, CaseInsensitiveStringMap.empty())
        .map(this::asOf)
        .or(() -> log.latestIfExists().map(snapshot -> table(snapshot, false)));
  }

  public FluvialTable asOf(Snapshot snapshot) {
    return table(snapshot, true);
  }

  private FluvialTable table(Snapshot snapshot, boolean isTimeTravel) {
    if (entry == null) {
      String name = catalogName == null ? FluvialTable.nameOf(log) : catalogName;
      return new FluvialTable(spark, name, snapshot, isTimeTravel, false, Map.of());
    }
    Map<String, String> known = new HashMap<>();
    known.put(TableCatalog.PROP_PROVIDER, provider());
    known.put(TableCatalog.PROP_OWNER, entry.owner() == null ? "" : entry.owner());
    boolean isManaged = entry.tableType().equals(CatalogTableType.MANAGED());
    known.put(
        isManaged ? TableCatalog.PROP_IS_MANAGED_LOCATION : TableCatalog.PROP_EXTERNAL, "true");
    return new FluvialTable(spark, catalogName, snapshot, isTimeTravel, false, known);
  }

  static Map<String, String> toJava(scala.collection.Map<String, String> entries) {
    return CollectionConverters.asJava(entries);
  }

  /** Without the entry, whose storage options may be secret. */
  @Override
  public String toString() {
    return log.location().toString();
  }
}
