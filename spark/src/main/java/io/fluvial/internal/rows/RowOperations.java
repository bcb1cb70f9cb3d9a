package io.fluvial.internal.rows;

import io.fluvial.exceptions.FluvialError;
import io.fluvial.internal.arrow.Rows;
import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.QueryScope;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.write.RowLevelOperationBuilder;
import org.apache.spark.sql.connector.write.RowLevelOperationInfo;

/** The way in to DELETE, UPDATE and MERGE. */
public final class RowOperations {
  private RowOperations() {}

  /**
   * Runs an unresolved DeleteFromTable, UpdateTable or MergeIntoTable whose target is a relation of
   * a FluvialTable, perhaps under an alias, and gives its counts. It needs no catalog and no
   * extension.
   */
  public static Rows run(SparkSession spark, LogicalPlan command) {
    return spark.withActive(() -> {
      Queries queries = new Queries(spark);
      Target target = new Target(queries.analyse(command.children().head()), queries);
      try {
        return Counts.of(command).orElseThrow().in(change(command, target, queries));
      } catch (Exception failure) {
        throw Errors.sneaky(ownCauseOf(failure));
      }
    });
  }

  /** For a session without the extension, in which Spark plans the statement. */
  public static RowLevelOperationBuilder builder(FluvialTable table, RowLevelOperationInfo info) {
    return () -> new PlannedBySpark(table, info.command());
  }

  public static boolean canDeleteWhere(FluvialTable table, Predicate[] predicates) {
    return WholeFiles.condition(table.snapshot(), List.of(predicates)).isPresent();
  }

  /** Spark calls this after planning, so the version is the newest, which may differ. */
  public static void deleteWhere(FluvialTable table, Predicate[] predicates) {
    WholeFiles.delete(
        table.spark(), table.pinForChange(QueryScope.current()),
        WholeFiles.condition(table.snapshot(), List.of(predicates)).orElseThrow());
  }

  public static boolean truncate(FluvialTable table) {
    WholeFiles.delete(table.spark(), table.pinForChange(QueryScope.current()), null);
    return true;
  }

  private static Commit change(LogicalPlan command, Target target, Queries queries) {
    if (command instanceof MergeIntoTable statement) {
      Merge merge = new Merge(statement, target, queries);
      return inJob("MERGE", target, queries, merge::run);
    }
    if (command instanceof UpdateTable update) {
      Expression condition = queries.resolveCondition(
          update.condition().getOrElse(() -> Trees.TRUE), target.columns());
      Branch branch =
          Assignments.of(update.assignments(), target, target.columns(), null, queries)
              .branch(condition, Clause.Action.UPDATE, false, target.snapshot().storedSchema());
      return changeWhere(branch, target, queries);
    }
    Expression condition =
        queries.resolveCondition(((DeleteFromTable) command).condition(), target.columns());
    return WholeFiles.condition(target, condition, queries)
        .map(text -> WholeFiles.delete(queries.spark(), target.snapshot(), text))
        .orElseGet(
            () -> changeWhere(Branch.of(condition, Clause.Action.DELETE, false), target, queries));
  }

  private static Commit changeWhere(Branch branch, Target target, Queries queries) {
    String operation = branch.clause().action().name();
    return inJob(operation, target, queries, job -> {
      job.plan(List.of(branch.clause()), false);
      return queries.run(
          Branch.select(List.of(branch), target.rows(), target, job.schema()), operation, rows -> {
            job.write(rows);
            return job.commit(
                RowJob.predicateParameter(branch.condition().sql()), Map.of(), queries.scope());
          });
    });
  }

  private static Commit inJob(
      String operation, Target target, Queries queries, Function<RowJob, Commit> work) {
    try (RowJob job = new RowJob(queries.spark(), target.snapshot(), operation)) {
      return job.isRepeat() ? job.commit(Map.of(), Map.of(), queries.scope()) : work.apply(job);
    }
  }

  /** Spark wraps what a task throws, and users catch by type. */
  private static Throwable ownCauseOf(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof FluvialError) {
        return cause;
      }
    }
    return failure;
  }
}
