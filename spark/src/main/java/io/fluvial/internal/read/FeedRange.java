package io.fluvial.internal.read;

import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Settings;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The commits whose changes a batch query reads. Of each end, one form or both are null. */
record FeedRange(
    Long fromVersion, Long fromMillis, Long toVersion, Long toMillis, boolean allowOutOfRange) {
  static FeedRange of(SparkSession spark, CaseInsensitiveStringMap options) {
    if (options.containsKey("startingVersion") == options.containsKey("startingTimestamp")) {
      throw Errors.invalid(
          "the change feed needs one start. Give either startingVersion or startingTimestamp.");
    }
    if (options.containsKey("endingVersion") && options.containsKey("endingTimestamp")) {
      throw Errors.invalid(
          "the change feed has two ends. Give either endingVersion or endingTimestamp.");
    }
    return new FeedRange(
        version(options, "startingVersion"), millis(spark, options, "startingTimestamp"),
        version(options, "endingVersion"), millis(spark, options, "endingTimestamp"),
        Settings.flag(spark, "changeDataFeed.timestampOutOfRange.enabled", false));
  }

  static boolean hasEnd(CaseInsensitiveStringMap options) {
    return options.containsKey("endingVersion") || options.containsKey("endingTimestamp");
  }

  /** As in Delta, an end after the newest version means that version. */
  FeedRange until(long newest) {
    if (toMillis != null || (allowOutOfRange && fromVersion != null && fromVersion > newest)) {
      return this;
    }
    long end = toVersion == null ? newest : Math.min(toVersion, newest);
    return new FeedRange(fromVersion, fromMillis, end, null, allowOutOfRange);
  }

  ScanPlan plan(Log log, Packing packing) {
    return new ScanPlan(Engine.call(
        "scan.ofFeed", "table", log.handle(), "fromVersion", fromVersion, "fromMillis", fromMillis,
        "toVersion", toVersion, "toMillis", toMillis, "allowOutOfRange", allowOutOfRange, "packing",
        packing));
  }

  private static Long version(CaseInsensitiveStringMap options, String name) {
    return options.containsKey(name) ? Settings.parseNumber(name, options.get(name), 0) : null;
  }

  private static Long millis(SparkSession spark, CaseInsensitiveStringMap options, String name) {
    return options.containsKey(name) ? TimeTravel.millisOf(spark, name, options.get(name)) : null;
  }
}
