package io.fluvial.internal.rows;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.QueryScope;
import io.fluvial.internal.table.Scala;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.QueryPlanningTracker;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CurrentDate;
import org.apache.spark.sql.catalyst.expressions.CurrentTimestampLike;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.LocalTimestamp;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/** The queries of one statement. They share one snapshot of each table, and one current time. */
final class Queries {
  private final SparkSession spark;
  private final QueryPlanningTracker tracker = new QueryPlanningTracker(Option.empty());
  private final QueryScope scope = QueryPlanningTracker.withTracker(tracker, QueryScope::current);
  private final Instant now = Instant.now();

  Queries(SparkSession spark) {
    this.spark = spark;
  }

  SparkSession spark() {
    return spark;
  }

  SQLConf conf() {
    return spark.sessionState().conf();
  }

  QueryScope scope() {
    return scope;
  }

  LogicalPlan analyse(LogicalPlan plan) {
    return spark.sessionState().analyzer().executeAndCheck(plan, tracker);
  }

  /** The expressions, with their names and functions resolved against these columns. */
  List<Expression> resolve(List<Expression> expressions, List<Attribute> columns) {
    if (expressions.isEmpty()) {
      return expressions;
    }
    List<Alias> named = expressions.stream().map(each -> Trees.alias(each, "(value)")).toList();
    if (analyse(Trees.project(named, Trees.standIn(columns))) instanceof Project project
        && project.child() instanceof LocalRelation
        && project.projectList().size() == named.size()) {
      return Scala.toJava(project.projectList())
          .stream()
          .map(each -> ((Alias) each).child())
          .toList();
    }
    throw notOfOneRow();
  }

  Expression resolveCondition(Expression condition, List<Attribute> columns) {
    if (analyse(new Filter(condition, Trees.standIn(columns))) instanceof Filter filter
        && filter.child() instanceof LocalRelation) {
      return filter.condition();
    }
    throw notOfOneRow();
  }

  /** Plans the query, and shows the jobs that {@code work} runs as that query's. */
  <T> T run(LogicalPlan plan, String name, Function<RDD<InternalRow>, T> work) {
    QueryExecution given = analysed(plan);
    // The cache is asked first, since it would not know a cached query with the time filled in.
    QueryExecution query = given.analyzed().containsPattern(TreePattern.CURRENT_LIKE())
        ? analysed(given.withCachedData().transformAllExpressionsWithSubqueries(
              Scala.rule(this::atStart)))
        : given;
    return SQLExecution.withNewExecutionId(
        query, Option.apply(name), () -> work.apply(query.toRdd()));
  }

  private QueryExecution analysed(LogicalPlan plan) {
    QueryExecution query = new QueryExecution(
        spark, plan, tracker, CommandExecutionMode.SKIP(),
        QueryExecution.determineShuffleCleanupMode(conf()), true);
    query.assertAnalyzed();
    return query;
  }

  /** Spark would read the clock for each query, so a merge's source and clauses would disagree. */
  private Expression atStart(Expression value) {
    if (value instanceof CurrentDate date) {
      return Literal.create(LocalDate.ofInstant(now, date.zoneId()), value.dataType());
    }
    if (value instanceof LocalTimestamp local) {
      return Literal.create(LocalDateTime.ofInstant(now, local.zoneId()), value.dataType());
    }
    return value instanceof CurrentTimestampLike ? Literal.create(now, value.dataType()) : value;
  }

  private static RuntimeException notOfOneRow() {
    return Errors.of(
        Errors.INVALID_EXPRESSION,
        "the conditions and values of DELETE, UPDATE and MERGE cannot use aggregates, windows, "
            + "generators or functions that are defined in SQL. Compute those in the source of "
            + "a MERGE.");
  }
}
