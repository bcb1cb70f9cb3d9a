package io.fluvial.internal.rows;

import io.fluvial.internal.sql.DriverCommand;
import io.fluvial.internal.table.Scala;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.classic.SparkSession;

/** What DELETE, UPDATE and MERGE add to a session. */
public final class RowRules {
  /**
   * Takes a statement on a Fluvial table from Spark before that resolves it. Spark's own plan would
   * evolve the schema in a commit of its own, shuffle the whole target, and not tell which columns
   * a clause leaves to the table.
   */
  private static final class TakeStatements extends Rule<LogicalPlan> {
    private final SparkSession spark;

    TakeStatements(SparkSession spark) {
      this.spark = spark;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      Optional<Counts> counts = Counts.of(plan);
      if (counts.isEmpty()) {
        return plan;
      }
      LogicalPlan target = spark.sessionState().analyzer().execute(plan.children().head());
      if (!Target.isFluvial(target)) {
        Target.refuseViewOfPart(target);
        return plan;
      }
      List<LogicalPlan> children = Scala.toJava(plan.children());
      children.set(0, target);
      LogicalPlan statement = plan.withNewChildren(Scala.seq(children));
      return new DriverCommand(
          plan.nodeName() + " " + Target.nameOf(target), counts.get().schema(),
          session -> RowOperations.run(session, statement).rows());
    }
  }

  private RowRules() {}

  public static void inject(SparkSessionExtensions extensions) {
    extensions.injectHintResolutionRule(spark -> new TakeStatements((SparkSession) spark));
  }
}
