package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Caches;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Scala;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTable;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTableAsSelect;
import org.apache.spark.sql.catalyst.plans.logical.TableSpecBase;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.command.SaveAsV1TableCommand;
import org.apache.spark.sql.execution.datasources.InsertIntoHadoopFsRelationCommand;

/** Overwrites that Spark would begin by deleting a table, and then could not finish. */
public final class LosingOverwrites {
  private LosingOverwrites() {}

  public static void refuse(SparkSession spark, LogicalPlan plan) {
    if (plan instanceof SaveAsV1TableCommand save && save.mode() == SaveMode.Overwrite) {
      TableNames.entry(spark, Scala.toJava(save.tableDesc().identifier().nameParts()))
          .filter(entry -> entry.tableType().equals(CatalogTableType.MANAGED()))
          .ifPresent(entry -> refuseIfRead(new Path(entry.location()), save.query()));
    } else if (
        plan instanceof InsertIntoHadoopFsRelationCommand save
        && save.mode() == SaveMode.Overwrite) {
      refuseIfRead(save.outputPath(), save.query());
    } else if (plan instanceof ReplaceTable replace) {
      requireCatalog(spark, replace.tableSpec());
    } else if (plan instanceof ReplaceTableAsSelect replace) {
      requireCatalog(spark, replace.tableSpec());
    }
  }

  private static void requireCatalog(SparkSession spark, TableSpecBase table) {
    if (table.provider().exists(Providers.FLUVIAL::equalsIgnoreCase)) {
      Providers.requireCatalogToReplace(spark);
    }
  }

  /** Spark itself refuses this only for the tables of its own formats. */
  private static void refuseIfRead(Path folder, LogicalPlan query) {
    for (FluvialTable table : Caches.tablesOf(query)) {
      if (holds(folder, new Path(table.log().location().hadoopPath()))) {
        throw Errors.invalid(
            "this overwrite is not in the format fluvial, so it would delete %s before it has read "
                + "it. Add format(\"fluvial\"), or write to another place.",
            table.name());
      }
    }
  }

  private static boolean holds(Path folder, Path inner) {
    return inner != null && (inner.equals(folder) || holds(folder, inner.getParent()));
  }
}
