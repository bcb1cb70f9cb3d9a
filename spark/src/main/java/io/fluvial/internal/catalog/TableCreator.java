package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Caches;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Schemas;
import io.fluvial.internal.table.Snapshot;
import io.fluvial.internal.write.Creation;
import io.fluvial.internal.write.NewTable;
import io.fluvial.internal.write.NewTable.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Creates or replaces a table without rows. It needs no catalog plugin. */
public final class TableCreator {
  private TableCreator() {}

  /** Needs a name or a location. The table's expressions are SQL as this session reads it. */
  public static FluvialTable create(
      SparkSession spark, String nameOrNull, String locationOrNull, NewTable table) {
    Placement placement = nameOrNull == null
        ? Placement.of(spark, TableNames.ofPath(locationOrNull), null, Providers.FLUVIAL, Map.of())
        : Placement.of(
              spark, TableNames.parts(spark, nameOrNull), locationOrNull, Providers.FLUVIAL,
              Map.of());
    if (table.statement() == Statement.CREATE_IF_NOT_EXISTS && placement.isTaken()) {
      return nameOrNull == null ? placement.table() : TableNames.resolve(spark, nameOrNull);
    }
    placement.require(table.statement());
    commit(spark, placement, table);
    return placement.table();
  }

  /** After {@link Placement#require}. */
  static void commit(SparkSession spark, Placement placement, NewTable table) {
    if (!table.statement().replaces() && placement.namesExistingTable()) {
      requireAgreement(table, placement.table());
    } else {
      new Creation(spark, placement.log(), Definitions.forEngine(spark, table)).commit();
      Caches.refresh(spark, placement.log());
    }
    placement.register();
  }

  /** Whatever is said of a table that is only being named must be true of it. */
  private static void requireAgreement(NewTable said, FluvialTable table) {
    Snapshot snapshot = table.snapshot();
    StructType schema = Schemas.parse(said.schemaJson());
    if (!schema.isEmpty()) {
      requireSame(table, "columns", columns(schema), columns(snapshot.storedSchema()));
    }
    if (!schema.isEmpty() || !said.partitionBy().isEmpty()) {
      requireSame(
          table, "partition columns", folded(said.partitionBy().stream()),
          folded(snapshot.partitionColumns().stream()));
    }
    if (!said.clusterBy().isEmpty()) {
      requireSame(
          table, "clustering columns",
          folded(said.clusterBy().stream().map(
              column -> SqlText.path(TableNames.parts(table.spark(), column)))),
          folded(snapshot.clusteringColumns().stream().map(SqlText::path)));
    }
    Map<String, String> has = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    has.putAll(table.properties());
    said.properties().forEach((key, value) -> {
      if (!value.equalsIgnoreCase(has.get(key))) {
        requireSame(table, "property " + key, value, has.getOrDefault(key, "none"));
      }
    });
    for (String name : said.constraints().keySet()) {
      if (!has.containsKey(Definitions.CONSTRAINT_PREFIX + name)) {
        requireSame(table, "constraint", name, "none so named");
      }
    }
  }

  private static List<String> columns(StructType schema) {
    return Arrays.stream(schema.fields()).map(TableCreator::outline).toList();
  }

  private static String outline(StructField column) {
    return column.name().toLowerCase(Locale.ROOT) + " " + column.dataType().catalogString()
        + (column.nullable() ? "" : " NOT NULL")
        + (column.metadata().contains(Definitions.GENERATION) ? " GENERATED" : "")
        + (column.metadata().contains(Definitions.IDENTITY_START) ? " IDENTITY" : "");
  }

  private static List<String> folded(Stream<String> names) {
    return names.map(name -> name.toLowerCase(Locale.ROOT)).toList();
  }

  private static void requireSame(FluvialTable table, String what, Object said, Object actual) {
    if (!said.equals(actual)) {
      throw Errors.of(
          Errors.SCHEMA_MISMATCH,
          ("the table at %s differs in its %s: it has %s, not %s. Give only the LOCATION, "
           + "or use CREATE OR REPLACE TABLE to discard its rows.")
              .formatted(table.log().location(), what, actual, said));
    }
  }
}
