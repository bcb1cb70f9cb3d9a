package io.fluvial.internal.read;

import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Scala;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.CacheManager;
import org.apache.spark.sql.execution.CachedData;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.slf4j.LoggerFactory;
import scala.Function1;

/** Keeps the results that Spark has cached in step with this application's commits. */
public final class Caches {
  private Caches() {}

  /**
   * For after a commit, so it never throws. Spark itself refreshes only the queries that name the
   * table as the write did, and has no public way to find those that use its path or other options.
   */
  public static void refresh(SparkSession spark, Log log) {
    CacheManager caches = spark.sharedState().cacheManager();
    if (caches.isEmpty()) {
      return;
    }
    Function1<CachedData, Object> isOutdated = cached -> reads(cached.plan(), log);
    try {
      Method recache = CacheManager.class.getDeclaredMethod(
          "recacheByCondition", SparkSession.class, Function1.class);
      recache.setAccessible(true);
      recache.invoke(caches, spark, isOutdated);
    } catch (ReflectiveOperationException | RuntimeException failure) {
      LoggerFactory.getLogger(Caches.class)
          .warn("Cannot refresh the cached queries of {}; clearing all.", log.location(), failure);
      caches.clearCache();
    }
  }

  /** Those that an analysed query reads. */
  public static List<FluvialTable> tablesOf(LogicalPlan plan) {
    if (plan instanceof DataSourceV2Relation relation) {
      Table read =
          relation.table() instanceof ChangeFeedTable feed ? feed.table() : relation.table();
      return read instanceof FluvialTable table ? List.of(table) : List.of();
    }
    List<LogicalPlan> inputs = new ArrayList<>(Scala.toJava(plan.children()));
    inputs.addAll(Scala.toJava(plan.subqueries()));
    return inputs.stream().flatMap(input -> tablesOf(input).stream()).toList();
  }

  private static boolean reads(LogicalPlan plan, Log log) {
    return tablesOf(plan).stream().anyMatch(
        table
        -> !table.isTimeTravel() && table.log().location().uri().equals(log.location().uri()));
  }
}
