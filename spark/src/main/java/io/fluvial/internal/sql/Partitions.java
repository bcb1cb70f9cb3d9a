package io.fluvial.internal.sql;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Scala;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.analysis.UnresolvedPartitionSpec;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ShowPartitions;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Option;
import scala.Tuple2;

/** SHOW PARTITIONS as Delta answers it: a column for each partition column. */
final class Partitions {
  private Partitions() {}

  static LogicalPlan query(FluvialTable table, ShowPartitions show) {
    List<String> names = table.snapshot().partitionColumns();
    if (names.isEmpty()) {
      throw Errors.invalid(
          "cannot show the partitions of %s: it is not partitioned.", table.name());
    }
    Dataset<Row> rows = Dataset.ofRows(
        table.spark(), DataSourceV2Relation.create(table, Option.empty(), Option.empty()));
    if (show.pattern().isDefined()
        && show.pattern().get() instanceof UnresolvedPartitionSpec spec) {
      for (Tuple2<String, String> wanted : Scala.toJava(spec.spec())) {
        if (names.stream().noneMatch(wanted._1()::equalsIgnoreCase)) {
          throw Errors.invalid(
              "'%s' is no partition column of %s. Choose from %s.", wanted._1(), table.name(),
              names);
        }
        rows = rows.filter(column(wanted._1()).eqNullSafe(lit(wanted._2())));
      }
    }
    Column[] columns = names.stream().map(Partitions::column).toArray(Column[] ::new);
    return rows.select(columns).distinct().sort(columns).queryExecution().analyzed();
  }

  private static Column column(String name) {
    return col(SqlText.path(List.of(name)));
  }
}
