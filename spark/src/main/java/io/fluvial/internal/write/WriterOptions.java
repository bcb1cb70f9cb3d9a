package io.fluvial.internal.write;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Settings;
import io.fluvial.internal.write.WriteRequest.Mode;
import io.fluvial.internal.write.WriteRequest.SchemaMode;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A writer's options, with the session's settings behind them. */
record WriterOptions(SparkSession spark, CaseInsensitiveStringMap given) {
  private static final String OVERWRITE_MODE = "partitionOverwriteMode";
  private static final String REPLACE_WHERE = "replaceWhere";
  private static final String DEFAULTS = "properties.defaults.";

  WriterOptions {
    for (String name : List.of("replaceOn", "replaceUsing", "targetAlias")) {
      refuseIf(given.containsKey(name), name, "Use replaceWhere or MERGE.");
    }

    for (String name : List.of("useNullIntolerantEqualityWithDPO", "writePartitionColumns")) {
      refuseIf(flag(given, name).orElse(false), name, "Leave it out.");
    }
    for (String name : List.of("versionAsOf", "timestampAsOf")) {
      refuseIf(given.containsKey(name), name, "Only the newest version can be written to.");
    }
  }

  CommitOptions commit() {
    return CommitOptions.of(spark, given);
  }

  WriteRequest.Rows rows(StructType schema, boolean isAligned) {
    long fileRows =
        Optional.ofNullable(given.get("maxRecordsPerFile"))
            .map(value -> Settings.parseNumber("maxRecordsPerFile", value, Long.MIN_VALUE))
            .orElse(spark.sessionState().conf().maxRecordsPerFile());
    return new WriteRequest.Rows(
        IncomingSchema.of(schema, isAligned).json(), isAligned,
        flag(given, "dataChange").orElse(true),
        given.getOrDefault("compression", given.get("parquet.compression")),
        spark.sessionState().conf().parquetCompressionCodec(), fileRows > 0 ? fileRows : null);
  }

  boolean mergesSchema() {
    return flag(given, "mergeSchema")
        .orElseGet(() -> Settings.flag(spark, "schema.autoMerge.enabled", false));
  }

  /** As in Delta, overwriteSchema counts only for an overwrite without a condition. */
  SchemaMode schemaMode(Mode mode) {
    boolean overwritesSchema = flag(given, "overwriteSchema").orElse(false);
    if (overwritesSchema && (mode == Mode.OVERWRITE || mode == Mode.OVERWRITE_PARTITIONS)
        && replaceWhere().isEmpty()) {
      return SchemaMode.OVERWRITE;
    }
    return mergesSchema() ? SchemaMode.MERGE : SchemaMode.ENFORCE;
  }

  Optional<String> replaceWhere() {
    return Optional.ofNullable(given.get(REPLACE_WHERE));
  }

  /** What an overwrite is: as the options say, and else as {@code otherwise}. */
  Mode overwriteMode(Mode otherwise) {
    String value = given.get(OVERWRITE_MODE);
    if (value == null) {
      return replaceWhere().isPresent() ? Mode.OVERWRITE : otherwise;
    }
    if (value.equalsIgnoreCase("static")) {
      return Mode.OVERWRITE;
    }
    if (!value.equalsIgnoreCase("dynamic")) {
      throw Errors.invalid("%s is '%s'. Give static or dynamic.", OVERWRITE_MODE, value);
    }
    if (replaceWhere().isPresent()) {
      throw Errors.invalid(
          "%s and a dynamic %s each say what to replace. Give one.", REPLACE_WHERE, OVERWRITE_MODE);
    }
    return Mode.OVERWRITE_PARTITIONS;
  }

  Mode sessionOverwriteMode() {
    return spark.conf().get("spark.sql.sources." + OVERWRITE_MODE).equalsIgnoreCase("dynamic")
        ? Mode.OVERWRITE_PARTITIONS
        : Mode.OVERWRITE;
  }

  boolean optimizesWrite(Map<String, String> tableProperties) {
    String property =
        new CaseInsensitiveStringMap(tableProperties).get("delta.autoOptimize.optimizeWrite");
    return flag(given, "optimizeWrite")
        .orElseGet(
            () -> Settings.flag(spark, "optimizeWrite.enabled", Boolean.parseBoolean(property)));
  }

  /** Of shuffled rows for one task. Delta's setting counts in MiB. */
  long shuffledBytes() {
    String size = Settings.text(spark, "optimizeWrite.binSize").orElse("512");
    try {
      return Math.multiplyExact(Math.max(JavaUtils.byteStringAsMb(size), 1), 1L << 20);
    } catch (IllegalArgumentException | ArithmeticException notASize) {
      throw Errors.invalid(
          "%soptimizeWrite.binSize is '%s'. Give a size such as 512m.", Settings.PREFIX, size);
    }
  }

  /** The {@code delta.*} options, over the session's defaults. */
  Map<String, String> newTableProperties() {
    Map<String, String> properties = new TreeMap<>();
    given.asCaseSensitiveMap().forEach((key, value) -> {
      if (key.toLowerCase(Locale.ROOT).startsWith("delta.")) {
        properties.put(key, value);
      }
    });
    return withDefaults(spark, properties);
  }

  static Map<String, String> withDefaults(SparkSession spark, Map<String, String> properties) {
    Map<String, String> defaults = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    List<String> settings = Scala.toJava(spark.conf().getAll().keys());
    for (String prefix : List.of(Settings.DELTA_PREFIX + DEFAULTS, Settings.PREFIX + DEFAULTS)) {
      settings.stream()
          .filter(setting -> setting.startsWith(prefix))
          .forEach(
              setting
              -> defaults.put(
                  "delta." + setting.substring(prefix.length()), spark.conf().get(setting)));
    }
    properties.keySet().forEach(defaults::remove);
    Map<String, String> all = new TreeMap<>(properties);
    all.putAll(defaults);
    return all;
  }

  /** Without the options, which may be secret. */
  @Override
  public String toString() {
    return "WriterOptions";
  }

  private static Optional<Boolean> flag(CaseInsensitiveStringMap given, String name) {
    return Optional.ofNullable(given.get(name)).map(value -> Settings.parseFlag(name, value));
  }

  private static void refuseIf(boolean isAskedFor, String name, String remedy) {
    if (isAskedFor) {
      throw Errors.unsupported("Fluvial does not write with the option %s. %s", name, remedy);
    }
  }
}
