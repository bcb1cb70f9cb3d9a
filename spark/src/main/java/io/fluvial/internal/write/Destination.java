package io.fluvial.internal.write;

import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.QueryScope;
import io.fluvial.internal.table.Snapshot;
import org.apache.spark.sql.classic.SparkSession;

/**
 * Where a query's rows go.
 *
 * @param base the version that the query works on; null for the newest, or if there is no table
 */
record Destination(
    SparkSession spark, Log log, Snapshot base, QueryScope scope, CommitOptions commit) {
  /** For the query being planned, whether or not there is a table. */
  static Destination at(SparkSession spark, Log log, CommitOptions commit) {
    QueryScope scope = QueryScope.current();
    return new Destination(spark, log, scope.pinned(log).orElse(null), scope, commit);
  }

  /** A scan may have been planned after the write. */
  Snapshot baseNow() {
    return base != null ? base : scope.pinned(log).orElse(null);
  }
}
