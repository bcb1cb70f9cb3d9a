package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogUtils;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A Parquet table of the session catalog, for CONVERT TO DELTA. */
public final class ParquetEntry {
  /** The properties that a metastore sets by itself. */
  private static final String BOOKKEEPING = "transient_lastDdlTime|bucketing_version|spark[.].*";

  private final SparkSession spark;
  private final CatalogTable entry;

  private ParquetEntry(SparkSession spark, CatalogTable entry) {
    this.spark = spark;
    this.entry = entry;
  }

  public static Optional<ParquetEntry> find(SparkSession spark, List<String> parts) {
    return TableNames.entry(spark, parts)
        .filter(entry -> !TableNames.isTemporaryView(spark, parts) && isParquet(entry))
        .map(entry -> new ParquetEntry(spark, entry));
  }

  public Log log() {
    return Address.ofEntry(spark, entry).log();
  }

  public String partitioningClause() {
    StructType columns = entry.partitionSchema();
    return columns.isEmpty() ? "" : " PARTITIONED BY (" + columns.toDDL() + ")";
  }

  /** The engine converts a folder, while the catalog may choose other files or other columns. */
  public void requireFolderHoldsItsRows() {
    String name = entry.identifier().quotedString();
    spark.catalog().refreshTable(name);
    for (StructField column : entry.schema().fields()) {
      if (column.metadata().contains("EXISTS_DEFAULT")) {
        throw Errors.invalid(
            "the column '%s' of %s has a default, which its older files may lack, so converting it "
                + "could change its rows. Copy them with CREATE TABLE ... AS SELECT.",
            column.name(), name);
      }
    }
    Dataset<Row> table = spark.table(name);
    Dataset<Row> folder = spark.read()
                              .option("mergeSchema", true)
                              .parquet(CatalogUtils.URIToString(entry.location()));
    boolean hasItsColumns = DataType.equalsIgnoreCaseAndNullability(
        withoutPartitions(table.schema()), withoutPartitions(folder.schema()));
    if (!hasItsColumns || !filesOf(table).equals(filesOf(folder))) {
      throw Errors.invalid(
          "the %s of %s are not those in its folder, so converting it would change its rows. Copy "
              + "them with CREATE TABLE ... AS SELECT.",
          hasItsColumns ? "files" : "columns", name);
    }
  }

  /** After the conversion. What only the entry knew of the table goes into the log. */
  public void changeProvider(String provider) {
    TableChange[] remarks = remarks();
    if (remarks.length > 0) {
      Alterations.commit(FluvialTable.latest(spark, log()), remarks);
    }
    SessionCatalog catalog = spark.sessionState().catalog();
    catalog.alterTable(Placement.newEntry(
        entry.identifier(), entry.tableType(), entry.location(), provider,
        Address.toJava(entry.storage().properties())));
    spark.sharedState().cacheManager().uncacheTableOrView(
        spark, entry.identifier().nameParts(), true, false);
    catalog.refreshTable(entry.identifier());
  }

  private TableChange[] remarks() {
    List<TableChange> changes = new ArrayList<>();
    Address.toJava(entry.properties()).forEach((key, value) -> {
      if (!Definitions.isReserved(key) && !Definitions.isStorage(key)
          && !key.matches(BOOKKEEPING)) {
        changes.add(TableChange.setProperty(key, value));
      }
    });
    entry.comment().foreach(
        comment -> changes.add(TableChange.setProperty(TableCatalog.PROP_COMMENT, comment)));
    for (StructField column : entry.schema().fields()) {
      String[] name = {column.name()};
      column.getComment().foreach(
          comment -> changes.add(TableChange.updateColumnComment(name, comment)));
    }
    return changes.toArray(TableChange[] ::new);
  }

  private static boolean isParquet(CatalogTable entry) {
    return entry.provider().exists(provider -> provider.equalsIgnoreCase("parquet"))
        || entry.storage().serde().exists(serde -> serde.contains("ParquetHiveSerDe"));
  }

  private StructType withoutPartitions(StructType schema) {
    List<String> partitions = List.of(entry.partitionSchema().fieldNames());
    return new StructType(
        Arrays.stream(schema.fields())
            .filter(field -> partitions.stream().noneMatch(field.name()::equalsIgnoreCase))
            .toArray(StructField[] ::new));
  }

  private static Set<Path> filesOf(Dataset<Row> rows) {
    return Arrays.stream(rows.inputFiles()).map(Path::new).collect(Collectors.toSet());
  }
}
