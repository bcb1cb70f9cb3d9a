package io.fluvial.internal.table;

import io.fluvial.internal.engine.Errors;
import java.io.Serializable;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.classic.SparkSession;

/** The threads and the memory outside the heap that one call of the engine may use. */
public record Resources(int threads, long memoryBytes) implements Serializable {
  /** Spark has given the executor's other cores to other tasks. */
  public static Resources ofTask(SparkSession spark) {
    return new Resources(1, bytes(spark, "taskMemory", "128m"));
  }

  public static Resources ofDriver(SparkSession spark) {
    return new Resources(
        Runtime.getRuntime().availableProcessors(), bytes(spark, "driverMemory", "512m"));
  }

  private static long bytes(SparkSession spark, String name, String otherwise) {
    String value = Settings.text(spark, name).orElse(otherwise);
    try {
      return JavaUtils.byteStringAsBytes(value);
    } catch (IllegalArgumentException notASize) {
      throw Errors.invalid("%s%s is '%s'. Give a size such as 256m.", Settings.PREFIX, name, value);
    }
  }
}
