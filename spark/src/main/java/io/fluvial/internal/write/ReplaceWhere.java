package io.fluvial.internal.write;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Conditions;
import io.fluvial.internal.sql.SessionZone;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The rows that an overwrite replaces.
 *
 * @param condition for the engine; true for exactly the rows that Spark would choose
 * @param given for the history
 */
record ReplaceWhere(String condition, String given) {
  /** From Spark's SQL, which may name the columns of the table and those that the rows add. */
  static ReplaceWhere of(SparkSession spark, String text, StructType table, StructType rows) {
    StructType columns = table;
    for (StructField field : rows.fields()) {
      if (Arrays.stream(columns.fieldNames()).noneMatch(field.name()::equalsIgnoreCase)) {
        columns = columns.add(field);
      }
    }
    return new ReplaceWhere(SessionZone.condition(spark, text, columns), text);
  }

  static ReplaceWhere of(Predicate[] predicates, StructType table) {
    String condition = Arrays.stream(predicates)
                           .map(predicate -> "(" + exact(predicate, table) + ")")
                           .collect(Collectors.joining(" AND "));
    return predicates.length == 0 ? null : new ReplaceWhere(condition, condition);
  }

  /** For a statement that has a condition of its own. */
  static void refuseSecondChoice(WriterOptions options) {
    if (options.replaceWhere().isPresent()
        || options.overwriteMode(WriteRequest.Mode.OVERWRITE) != WriteRequest.Mode.OVERWRITE) {
      throw Errors.invalid(
          "this overwrite has a condition, so it cannot also have the option replaceWhere or a "
          + "dynamic partitionOverwriteMode. Give one of them.");
    }
  }

  private static String exact(Predicate predicate, StructType table) {
    return Conditions.exact(predicate, table)
        .orElseThrow(
            ()
                -> Errors.unsupported(
                    "cannot overwrite the rows where %s. Compare columns with constants, or give "
                        + "the condition as the option replaceWhere.",
                    predicate.describe()));
  }
}
