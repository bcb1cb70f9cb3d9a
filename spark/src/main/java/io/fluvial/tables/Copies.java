package io.fluvial.tables;

import static java.util.stream.Collectors.joining;

import io.fluvial.internal.catalog.TableNames;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.sql.Statements;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Makes a table of files that exist. Only a name needs the catalog and the extension. */
final class Copies {
  private Copies() {}

  static Target convert(SparkSession spark, String identifier, StructType partitions) {
    String layout = partitions.isEmpty()
        ? ""
        : Arrays.stream(partitions.fields())
              .map(field -> SqlText.name(field.name()) + " " + field.dataType().sql())
              .collect(joining(", ", " PARTITIONED BY (", ")"));
    List<String> parts = TableNames.parts(spark, identifier);
    Optional<String> path = pathIn(parts, "parquet|delta|fluvial");
    if (path.isEmpty()) {
      spark.sql("CONVERT TO DELTA " + SqlText.path(parts) + layout);
      return Target.named(spark, identifier);
    }
    Log log = Target.logAt(spark, path.get(), Map.of());
    Statements.run(spark, "CONVERT TO DELTA target" + layout, Map.of("target", log));
    return Target.of(FluvialTable.latest(spark, log), List.of());
  }

  static Target clone(
      Target source, String asOf, String target, boolean isShallow, boolean replace,
      Map<String, String> properties) {
    if (!isShallow) {
      throw Errors.unsupported(
          "only shallow clones can be made. Pass isShallow = true, or copy the rows with "
          + "toDF().write().");
    }
    SparkSession spark = source.spark();
    String statement = (replace ? "CREATE OR REPLACE" : "CREATE") + " TABLE %s SHALLOW CLONE %s ";
    String rest = asOf + (properties.isEmpty() ? "" : " " + SqlText.properties(properties));
    Optional<String> path = target.matches("(?s)(/|[A-Za-z][A-Za-z0-9+-]*:/).*")
        ? Optional.of(target)
        : pathIn(TableNames.parts(spark, target), "delta|fluvial");
    if (path.isEmpty()) {
      spark.sql(
          statement.formatted(
              SqlText.path(TableNames.parts(spark, target)), FluvialTable.nameOf(source.log()))
          + rest);
      return Target.named(spark, target);
    }
    Log log = Target.logAt(spark, path.get(), Map.of());
    Statements.run(
        spark, statement.formatted("target", "original") + rest,
        Map.of("target", log, "original", source.log()));
    return Target.of(FluvialTable.latest(spark, log), List.of());
  }

  private static Optional<String> pathIn(List<String> parts, String formats) {
    return parts.size() == 2 && parts.get(0).matches("(?i)" + formats) && parts.get(1).contains("/")
        ? Optional.of(parts.get(1))
        : Optional.empty();
  }
}
