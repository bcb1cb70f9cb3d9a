package io.fluvial.internal.catalog;

import io.fluvial.internal.read.Caches;
import io.fluvial.internal.write.Creation;
import io.fluvial.internal.write.NewTable;
import io.fluvial.internal.write.NewTable.Statement;
import io.fluvial.internal.write.PathWrite;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.SupportsV1OverwriteWithSaveAsTable;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableInfo;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A CREATE or REPLACE, with a query's rows or without, which nobody sees before its commit. */
public final class StagedCreation implements StagedTable, SupportsWrite {
  private final SparkSession spark;
  private final String name;
  private final TableInfo info;
  private final Statement statement;
  private final Placement placement;

  /** Of a query's rows, once Spark has asked to write them. */
  private Creation creation;
  private boolean isOverwrite;

  public StagedCreation(
      SparkSession spark, List<String> parts, TableInfo info, Statement statement) {
    this.spark = spark;
    this.info = info;
    name = String.join(".", parts);
    this.statement = statement;
    placement = Placement.of(
        spark, parts, info.properties().get(TableCatalog.PROP_LOCATION),
        Providers.of(spark, info.properties()), Definitions.storageOptions(info));
    placement.require(statement);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Column[] columns() {
    return info.columns();
  }

  @Override
  public Transform[] partitioning() {
    return info.partitions();
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_WRITE, TableCapability.TRUNCATE);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo write) {
    CaseInsensitiveStringMap options = write.options();
    NewTable table = Definitions.of(info, statement, true);
    isOverwrite = statement.replaces() && asksToOverwrite(options)
        && (placement.log().exists() || isConditionalSave(options));
    if (isOverwrite) {
      return PathWrite.overwrite(spark, placement.log(), table, write);
    }
    if (creation == null) {
      options.asCaseSensitiveMap().forEach((key, value) -> {
        if (key.toLowerCase(Locale.ROOT).startsWith("delta.")) {
          table.properties().putIfAbsent(key, value);
        }
      });
      creation = new Creation(spark, placement.log(), Definitions.forEngine(spark, table));
    }
    return creation.newWriteBuilder(write);
  }

  @Override
  public void commitStagedChanges() {
    if (creation == null && !isOverwrite) {
      TableCreator.commit(spark, placement, Definitions.of(info, statement, false));
      return;
    }
    if (creation != null) {
      creation.commit();
      Caches.refresh(spark, placement.log());
    }
    placement.register();
  }

  @Override
  public void abortStagedChanges() {
    if (creation != null) {
      creation.abort();
    }
  }

  /**
   * Spark words mode("overwrite").saveAsTable as a REPLACE. To Delta it is an overwrite, which
   * keeps the table's definition, and with some options most of its rows.
   */
  private static boolean asksToOverwrite(CaseInsensitiveStringMap options) {
    return options.containsKey(SupportsV1OverwriteWithSaveAsTable.OPTION_NAME)
        || options.containsKey("replaceWhere")
        || "dynamic".equalsIgnoreCase(options.get("partitionOverwriteMode"));
  }

  /** Its condition must hold of the rows even if they make the table. */
  private static boolean isConditionalSave(CaseInsensitiveStringMap options) {
    return options.containsKey(SupportsV1OverwriteWithSaveAsTable.OPTION_NAME)
        && options.containsKey("replaceWhere");
  }
}
