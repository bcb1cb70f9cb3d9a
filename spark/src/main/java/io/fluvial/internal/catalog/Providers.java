package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import io.fluvial.spark.FluvialCatalog;
import io.fluvial.spark.FluvialDataSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.catalyst.analysis.UnresolvedIdentifier;
import org.apache.spark.sql.catalyst.plans.logical.CreateTable;
import org.apache.spark.sql.catalyst.plans.logical.CreateTableAsSelect;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTable;
import org.apache.spark.sql.catalyst.plans.logical.ReplaceTableAsSelect;
import org.apache.spark.sql.catalyst.plans.logical.TableSpecBase;
import org.apache.spark.sql.catalyst.plans.logical.UnresolvedTableSpec;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import scala.Option;

/** The formats whose tables are ours. */
public final class Providers {
  public static final String FLUVIAL = "fluvial";
  public static final String DELTA = "delta";

  /** Carries "delta" past Spark's analyser, which refuses a format that no jar provides. */
  static final String DECLARED = "fluvial.declaredProvider";

  private Providers() {}

  public static boolean isOurs(String provider) {
    return FLUVIAL.equalsIgnoreCase(provider) || DELTA.equalsIgnoreCase(provider)
        || FluvialDataSource.class.getName().equals(provider);
  }

  /** Whether Delta Spark's extension is installed too, and the session catalog is not ours. */
  public static boolean isDeltaInCharge() {
    SparkEnv environment = SparkEnv.get();
    if (environment == null) {
      return false;
    }
    SparkConf settings = environment.conf();
    return settings.get("spark.sql.extensions", "").contains("DeltaSparkSessionExtension")
        && !settings.get("spark.sql.catalog.spark_catalog", "")
                .equals(FluvialCatalog.class.getName());
  }

  /** Another catalog would drop the old table, and then fail to make the new one. */
  public static void requireCatalogToReplace(SparkSession spark) {
    if (!(spark.sessionState().catalogManager().v2SessionCatalog() instanceof FluvialCatalog)) {
      throw Errors.invalid(
          "replacing a named table in the format fluvial needs Fluvial's catalog. Set "
              + "spark.sql.catalog.spark_catalog to %s, or save to the table's path.",
          FluvialCatalog.class.getName());
    }
  }

  /** Of a table that Spark asks a catalog to create. */
  public static String of(SparkSession spark, Map<String, String> properties) {
    String otherwise = spark.sessionState().conf().defaultDataSourceName();
    return properties.getOrDefault(
        DECLARED, properties.getOrDefault(TableCatalog.PROP_PROVIDER, otherwise));
  }

  /** Lets a creation say USING delta, or at a path name no format. */
  public static LogicalPlan withLoadableProvider(SparkSession spark, LogicalPlan plan) {
    if (plan instanceof CreateTable table) {
      return table.copy(
          table.name(), table.columns(), table.partitioning(),
          loadable(spark, table.name(), table.tableSpec()), table.ignoreIfExists());
    }
    if (plan instanceof ReplaceTable table) {
      return table.copy(
          table.name(), table.columns(), table.partitioning(),
          loadable(spark, table.name(), table.tableSpec()), table.orCreate());
    }
    if (plan instanceof CreateTableAsSelect table) {
      return table.copy(
          table.name(), table.partitioning(), table.query(),
          loadable(spark, table.name(), table.tableSpec()), table.writeOptions(),
          table.ignoreIfExists(), table.isAnalyzed());
    }
    if (plan instanceof ReplaceTableAsSelect table) {
      return table.copy(
          table.name(), table.partitioning(), table.query(),
          loadable(spark, table.name(), table.tableSpec()), table.writeOptions(), table.orCreate(),
          table.isAnalyzed());
    }
    return plan;
  }

  private static TableSpecBase loadable(SparkSession spark, LogicalPlan name, TableSpecBase given) {
    if (!(given instanceof UnresolvedTableSpec spec) || spec.serde().isDefined()
        || !(spark.sessionState().catalogManager().v2SessionCatalog() instanceof FluvialCatalog)) {
      return given;
    }
    // IDENTIFIER(...) has no parts yet, and is taken for a table of the current catalog.
    List<String> parts =
        name instanceof UnresolvedIdentifier known ? Scala.toJava(known.nameParts()) : List.of("t");
    boolean isPath = TableNames.pathIn(spark, parts).isPresent();
    String otherwise = isPath ? DELTA : spark.sessionState().conf().defaultDataSourceName();
    String provider = spec.provider().isDefined() ? spec.provider().get() : otherwise;
    if (!DELTA.equalsIgnoreCase(provider)
        || !(isPath || TableNames.identifier(spark, parts).isPresent())) {
      return given;
    }
    Map<String, String> properties = new HashMap<>(Address.toJava(spec.properties()));
    properties.put(DECLARED, DELTA);
    return spec.copy(
        Scala.map(properties), Option.apply(FLUVIAL), spec.optionExpression(), spec.location(),
        spec.comment(), spec.collation(), spec.serde(), spec.external(), spec.constraints());
  }
}
