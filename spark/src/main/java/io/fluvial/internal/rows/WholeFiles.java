package io.fluvial.internal.rows;

import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.read.Conditions;
import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Snapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning;
import org.apache.spark.sql.catalyst.util.V2ExpressionBuilder;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;
import scala.reflect.ClassTag;

/** Deletes that need only the log: of partitions, or of everything. */
final class WholeFiles {
  private WholeFiles() {}

  /** As the engine reads it, if the predicates are about partition columns alone. */
  static Optional<String> condition(Snapshot snapshot, List<Predicate> predicates) {
    StructType partitions = new StructType(snapshot.partitionColumns()
                                               .stream()
                                               .map(snapshot.schema()::apply)
                                               .toArray(StructField[] ::new));
    List<String> parts = new ArrayList<>();
    for (Predicate predicate : predicates) {
      Optional<String> text = Conditions.exact(predicate, partitions);
      if (text.isEmpty()) {
        return text;
      }
      parts.add(text.get());
    }
    return Optional.of(parts.isEmpty() ? "true" : String.join(" AND ", parts));
  }

  /** Likewise, for a resolved condition of a DELETE. */
  static Optional<String> condition(Target target, Expression given, Queries queries) {
    List<String> partitionColumns = target.snapshot().partitionColumns();
    if (!given.deterministic() || SubqueryExpression.hasSubquery(given)
        || !given.references().forall(column -> partitionColumns.contains(column.name()))) {
      return Optional.empty();
    }
    // The optimiser folds constants and removes casts, which the engine may not have.
    SparkSession spark = queries.spark();
    LogicalPlan rows = new LogicalRDD(
        Scala.seq(target.columns()),
        spark.sparkContext().emptyRDD(ClassTag.apply(InternalRow.class)),
        new UnknownPartitioning(0), Scala.seq(List.of()), false, Option.empty(), spark,
        Option.empty(), Option.empty());
    LogicalPlan simple =
        spark.sessionState().optimizer().execute(queries.analyse(new Filter(given, rows)));
    if (simple instanceof LogicalRDD) {
      return Optional.of("true");
    }
    if (!(simple instanceof Filter filter && filter.child() instanceof LogicalRDD)) {
      return Optional.empty();
    }
    var translated = new V2ExpressionBuilder(filter.condition(), true).build();
    return translated.isDefined() && translated.get() instanceof Predicate predicate
        ? condition(target.snapshot(), List.of(predicate))
        : Optional.empty();
  }

  /** Without a condition it is a TRUNCATE. */
  static Commit delete(SparkSession spark, Snapshot snapshot, String condition) {
    return RowJob.committed(
        spark, snapshot.log(),
        Engine.call(
            "rows.deleteFiles", "table", snapshot.log().handle(), "snapshot", snapshot.handle(),
            "transaction", CommitOptions.of(spark, CaseInsensitiveStringMap.empty()), "condition",
            condition));
  }
}
