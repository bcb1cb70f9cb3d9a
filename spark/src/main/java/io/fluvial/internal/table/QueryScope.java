package io.fluvial.internal.table;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.QueryPlanningTracker;
import scala.Option;

/**
 * What the scans and the write of one query share: one snapshot of each table, and what was read
 * of it. Spark builds them all while it optimises the query, under one planning tracker.
 */
public final class QueryScope {
  private static final Map<QueryPlanningTracker, QueryScope> SCOPES = new WeakHashMap<>();

  private final Map<String, Snapshot> snapshots = new HashMap<>();
  private final Map<String, List<String>> reads = new HashMap<>();

  private QueryScope() {}

  /** Of the query that this thread is planning. Outside any, a scope of its own. */
  public static QueryScope current() {
    Option<QueryPlanningTracker> tracker = QueryPlanningTracker.get();
    if (tracker.isEmpty()) {
      return new QueryScope();
    }
    synchronized (SCOPES) {
      return SCOPES.computeIfAbsent(tracker.get(), key -> new QueryScope());
    }
  }

  synchronized Snapshot pin(Log log, Supplier<Snapshot> first) {
    return snapshots.computeIfAbsent(log.location().uri(), uri -> first.get());
  }

  /** The snapshot that this query has read of the table, if it has. */
  public synchronized Optional<Snapshot> pinned(Log log) {
    return Optional.ofNullable(snapshots.get(log.location().uri()));
  }

  /** For a scan of the pinned snapshot. The condition is "true" if it may read every file. */
  public synchronized void recordRead(Log log, String condition) {
    reads.computeIfAbsent(log.location().uri(), uri -> new ArrayList<>()).add(condition);
  }

  /** The conditions that a commit to this table must check against other writers' commits. */
  public synchronized List<String> readsOf(Log log) {
    return List.copyOf(reads.getOrDefault(log.location().uri(), List.of()));
  }
}
