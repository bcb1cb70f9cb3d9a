package io.fluvial.internal.table;

import io.fluvial.internal.engine.Errors;
import java.util.Optional;
import org.apache.spark.sql.classic.SparkSession;

/**
 * The session's settings. {@code name} is read as {@code spark.fluvial.NAME}, and else as
 * Delta's {@code spark.databricks.delta.NAME}, so that a job keeps its configuration.
 */
public final class Settings {
  public static final String PREFIX = "spark.fluvial.";
  public static final String DELTA_PREFIX = "spark.databricks.delta.";

  private Settings() {}

  public static Optional<String> text(SparkSession spark, String name) {
    return Optional.ofNullable(spark.conf().get(PREFIX + name, null))
        .or(() -> Optional.ofNullable(spark.conf().get(DELTA_PREFIX + name, null)));
  }

  public static boolean flag(SparkSession spark, String name, boolean otherwise) {
    return text(spark, name).map(value -> parseFlag(PREFIX + name, value)).orElse(otherwise);
  }

  public static boolean parseFlag(String name, String value) {
    if (!value.strip().matches("(?i)true|false")) {
      throw Errors.invalid("%s is '%s'. Give true or false.", name, value);
    }
    return Boolean.parseBoolean(value.strip());
  }

  public static long parseNumber(String name, String value, long least) {
    try {
      long number = Long.parseLong(value.strip());
      if (number >= least) {
        return number;
      }
    } catch (NumberFormatException notANumber) {
      // The refusal below covers it.
    }
    throw Errors.invalid("%s is '%s'. Give a whole number from %d up.", name, value, least);
  }
}
