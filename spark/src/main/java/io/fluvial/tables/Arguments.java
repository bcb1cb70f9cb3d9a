package io.fluvial.tables;

import io.fluvial.internal.engine.Errors;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.plans.logical.Assignment;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.functions;
import scala.jdk.javaapi.CollectionConverters;

/** Brings the many forms of DeltaTable's arguments to one. */
final class Arguments {
  private Arguments() {}

  static SparkSession classic(org.apache.spark.sql.SparkSession session) {
    if (session instanceof SparkSession classic) {
      return classic;
    }
    throw Errors.unsupported(
        "DeltaTable needs a classic SparkSession. Over Spark Connect, use SQL.");
  }

  static <V> Map<String, V> fromScala(scala.collection.Map<String, V> map) {
    return CollectionConverters.asJava(map);
  }

  static Map<String, Column> columns(Map<String, String> expressions) {
    Map<String, Column> columns = new LinkedHashMap<>();
    expressions.forEach((name, text) -> columns.put(name, functions.expr(text)));
    return columns;
  }

  static List<Assignment> assignments(SparkSession spark, Map<String, Column> values) {
    return values.entrySet()
        .stream()
        .map(
            entry
            -> new Assignment(
                UnresolvedAttribute.quotedString(entry.getKey()),
                spark.expression(entry.getValue())))
        .toList();
  }
}
