package io.fluvial.tables;

import io.fluvial.internal.rows.RowOperations;
import io.fluvial.internal.table.Scala;
import io.fluvial.tables.MergeClause.When;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeAction;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.functions;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * A MERGE, clause by clause. A row is handled by the first clause of its kind whose condition is
 * true. Each call gives a new builder.
 */
public final class DeltaMergeBuilder {
  private final Target target;
  private final Dataset<Row> source;
  private final Column on;
  private final List<MergeClause.Complete> clauses;
  private final boolean evolvesSchema;

  DeltaMergeBuilder(
      Target target, Dataset<Row> source, Column on, List<MergeClause.Complete> clauses,
      boolean evolvesSchema) {
    this.target = target;
    this.source = source;
    this.on = on;
    this.clauses = clauses;
    this.evolvesSchema = evolvesSchema;
  }

  public DeltaMergeMatchedActionBuilder whenMatched() {
    return new DeltaMergeMatchedActionBuilder(clause(When.MATCHED, null));
  }

  public DeltaMergeMatchedActionBuilder whenMatched(String condition) {
    return whenMatched(functions.expr(condition));
  }

  public DeltaMergeMatchedActionBuilder whenMatched(Column condition) {
    return new DeltaMergeMatchedActionBuilder(
        clause(When.MATCHED, target.spark().expression(condition)));
  }

  public DeltaMergeNotMatchedActionBuilder whenNotMatched() {
    return new DeltaMergeNotMatchedActionBuilder(clause(When.NOT_MATCHED, null));
  }

  public DeltaMergeNotMatchedActionBuilder whenNotMatched(String condition) {
    return whenNotMatched(functions.expr(condition));
  }

  public DeltaMergeNotMatchedActionBuilder whenNotMatched(Column condition) {
    return new DeltaMergeNotMatchedActionBuilder(
        clause(When.NOT_MATCHED, target.spark().expression(condition)));
  }

  public DeltaMergeNotMatchedBySourceActionBuilder whenNotMatchedBySource() {
    return new DeltaMergeNotMatchedBySourceActionBuilder(clause(When.NOT_MATCHED_BY_SOURCE, null));
  }

  public DeltaMergeNotMatchedBySourceActionBuilder whenNotMatchedBySource(String condition) {
    return whenNotMatchedBySource(functions.expr(condition));
  }

  public DeltaMergeNotMatchedBySourceActionBuilder whenNotMatchedBySource(Column condition) {
    return new DeltaMergeNotMatchedBySourceActionBuilder(
        clause(When.NOT_MATCHED_BY_SOURCE, target.spark().expression(condition)));
  }

  /** Adds the columns that the clauses set and the table lacks. */
  public DeltaMergeBuilder withSchemaEvolution() {
    return new DeltaMergeBuilder(target, source, on, clauses, true);
  }

  /** Commits, and gives one row: the numbers of rows affected, updated, deleted and inserted. */
  public Dataset<Row> execute() {
    LogicalPlan merge = new MergeIntoTable(
        target.plan(), source.queryExecution().analyzed(), target.spark().expression(on),
        actions(When.MATCHED), actions(When.NOT_MATCHED), actions(When.NOT_MATCHED_BY_SOURCE),
        evolvesSchema);
    return target.frameOf(RowOperations.run(target.spark(), merge));
  }

  DeltaMergeBuilder with(MergeClause.Complete clause) {
    List<MergeClause.Complete> more = new ArrayList<>(clauses);
    more.add(clause);
    return new DeltaMergeBuilder(target, source, on, more, evolvesSchema);
  }

  private MergeClause clause(When when, Expression condition) {
    return new MergeClause(this, target.spark(), when, Option.apply(condition));
  }

  private Seq<MergeAction> actions(When when) {
    return Scala.seq(clauses.stream()
                         .filter(clause -> clause.when() == when)
                         .map(MergeClause.Complete::action)
                         .toList());
  }
}
