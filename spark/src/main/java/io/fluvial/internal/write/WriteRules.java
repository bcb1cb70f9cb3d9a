package io.fluvial.internal.write;

import io.fluvial.internal.table.Scala;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.classic.SparkSession;

/** What INSERT, saveAsTable and writeTo add to a session. */
public final class WriteRules {
  private WriteRules() {}

  public static void inject(SparkSessionExtensions extensions) {
    // A DataFrame is aligned in the first round of resolution, before any rule of ours is asked.
    extensions.injectHintResolutionRule(
        spark -> new OnEachNode(new TargetColumns((SparkSession) spark, true)::apply));
    extensions.injectResolutionRule(
        spark -> new OnEachNode(new TargetColumns((SparkSession) spark, false)::apply));
    extensions.injectHintResolutionRule(
        spark -> new OnEachNode(new InsertCasts((SparkSession) spark)::ofWrite));
    extensions.injectResolutionRule(
        spark -> new OnEachNode(new InsertCasts((SparkSession) spark)::ofStatement));
    extensions.injectPostHocResolutionRule(spark -> new OnEachNode(Lengths::withTypedErrors));
  }

  private static final class OnEachNode extends Rule<LogicalPlan> {
    private final UnaryOperator<LogicalPlan> change;

    OnEachNode(UnaryOperator<LogicalPlan> change) {
      this.change = change;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      return plan.resolveOperators(Scala.rule(change));
    }
  }
}
