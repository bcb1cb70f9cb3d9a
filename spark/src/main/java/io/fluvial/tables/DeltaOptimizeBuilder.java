package io.fluvial.tables;

import static java.util.stream.Collectors.joining;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SqlText;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** An OPTIMIZE. Its result is that statement's. */
public final class DeltaOptimizeBuilder {
  private final Target target;
  private final List<String> conditions = new ArrayList<>();

  DeltaOptimizeBuilder(Target target) {
    this.target = target;
  }

  /** A condition on partition columns. All that are given must hold. */
  public DeltaOptimizeBuilder where(String partitionFilter) {
    conditions.add(SqlText.expression(target.spark(), partitionFilter));
    return this;
  }

  public Dataset<Row> executeCompaction() {
    return execute("");
  }

  public Dataset<Row> executeZOrderBy(String... columns) {
    if (columns.length == 0) {
      throw Errors.invalid("there is no column to order by. Give at least one.");
    }
    return execute(
        Arrays.stream(columns).map(SqlText::column).collect(joining(", ", " ZORDER BY (", ")")));
  }

  private Dataset<Row> execute(String order) {
    return target.run(
        "OPTIMIZE",
        (conditions.isEmpty() ? "" : "WHERE " + String.join(" AND ", conditions)) + order);
  }
}
