package io.fluvial.internal.stream;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Scans;
import io.fluvial.internal.read.TimeTravel;
import io.fluvial.internal.table.Settings;
import java.util.List;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The options of readStream. Either bound may be null. */
record SourceOptions(
    Start start, Long maxFiles, Long maxBytes, boolean isFeed, boolean skipsChangeCommits,
    boolean ignoresDeletes, boolean allowsSchemaChanges) {
  private static final long DEFAULT_MAX_FILES = 1000;

  /** The engine's StreamStart. With none of the three, it is the newest snapshot. */
  record Start(Long version, Long millis, boolean latest) {}

  static SourceOptions of(SparkSession spark, CaseInsensitiveStringMap given) {
    refuseOthers(given);
    Long maxBytes = bytes(given, "maxBytesPerTrigger");
    Long maxFiles = null;
    if (given.containsKey("maxFilesPerTrigger")) {
      maxFiles = Settings.parseNumber("maxFilesPerTrigger", given.get("maxFilesPerTrigger"), 1);
    } else if (maxBytes == null) {
      maxFiles = DEFAULT_MAX_FILES;
    }
    boolean isFeed = Scans.wantsChangeFeed(given);
    boolean skipsChangeCommits = flag(given, "skipChangeCommits", false);
    if (isFeed && skipsChangeCommits) {
      throw Errors.invalid("readChangeFeed delivers what skipChangeCommits passes over. Give one.");
    }
    return new SourceOptions(
        start(spark, given), maxFiles, maxBytes, isFeed, skipsChangeCommits,
        flag(given, "ignoreDeletes", false), flag(given, "allowSchemaChanges", false));
  }

  private static Start start(SparkSession spark, CaseInsensitiveStringMap given) {
    String version = given.get("startingVersion");
    String time = given.get("startingTimestamp");
    if (version != null && time != null) {
      throw Errors.invalid(
          "the stream has two starts. Give either startingVersion or startingTimestamp.");
    }
    if (time != null) {
      return new Start(null, TimeTravel.millisOf(spark, "startingTimestamp", time), false);
    }
    return version == null || version.strip().equalsIgnoreCase("latest")
        ? new Start(null, null, version != null)
        : new Start(Settings.parseNumber("startingVersion", version, 0), null, false);
  }

  private static void refuseOthers(CaseInsensitiveStringMap given) {
    for (String name : List.of("ignoreChanges", "ignoreFileDeletion")) {
      refuseIf(flag(given, name, false), name, "Use skipChangeCommits or readChangeFeed.");
    }
    refuseIf(
        !flag(given, "failOnDataLoss", true), "failOnDataLoss=false",
        "Leave it out. To pass a gap in the log, start a new stream with startingVersion.");
    refuseIf(
        flag(given, "withEventTimeOrder", false), "withEventTimeOrder",
        "So that no row of the snapshot is late, make it one batch with a large "
            + "maxFilesPerTrigger.");
    refuseIf(given.containsKey("excludeRegex"), "excludeRegex", "Filter on _metadata.file_path.");
    for (String name : List.of("versionAsOf", "timestampAsOf")) {
      refuseIf(given.containsKey(name), name, "Use startingVersion or startingTimestamp.");
    }
    for (String name : List.of("endingVersion", "endingTimestamp")) {
      refuseIf(given.containsKey(name), name, "Use Trigger.AvailableNow, or a batch query.");
    }
    for (String name : List.of(
             "schemaTrackingLocation", "schemaLocation", "allowSourceColumnDrop",
             "allowSourceColumnRename")) {
      refuseIf(
          given.containsKey(name), name,
          "Leave it out. To pass a dropped or renamed column, set allowSchemaChanges.");
    }
  }

  private static Long bytes(CaseInsensitiveStringMap given, String name) {
    String value = given.get(name);
    if (value == null) {
      return null;
    }
    try {
      long bytes = JavaUtils.byteStringAsBytes(value);
      if (bytes > 0) {
        return bytes;
      }
    } catch (IllegalArgumentException notASize) {
      // The refusal below covers it.
    }
    throw Errors.invalid("%s is '%s'. Give a size such as 256m.", name, value);
  }

  private static boolean flag(CaseInsensitiveStringMap given, String name, boolean otherwise) {
    return given.containsKey(name) ? Settings.parseFlag(name, given.get(name)) : otherwise;
  }

  private static void refuseIf(boolean isAskedFor, String name, String remedy) {
    if (isAskedFor) {
      throw Errors.unsupported("Fluvial does not stream with the option %s. %s", name, remedy);
    }
  }
}
