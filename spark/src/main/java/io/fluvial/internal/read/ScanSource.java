package io.fluvial.internal.read;

import io.fluvial.internal.table.Log;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** What a scan reads. Those that are equal give the same rows. */
interface ScanSource {
  Log log();

  /** The table's own columns, as the query was analysed with them. */
  StructType schema();

  /** Those of them that partition it. */
  StructType partitionSchema();

  boolean isFeed();

  /** For EXPLAIN. */
  String description();

  /** Both the condition and the limit may be null. */
  ScanPlan plan(String condition, Integer limit, Packing packing);

  static StructType only(StructType schema, List<String> names) {
    return new StructType(
        Arrays.stream(schema.fields())
            .filter(field -> names.stream().anyMatch(field.name()::equalsIgnoreCase))
            .toArray(StructField[] ::new));
  }
}
