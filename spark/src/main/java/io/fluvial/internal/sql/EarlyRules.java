package io.fluvial.internal.sql;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import java.lang.reflect.Field;
import java.util.List;
import org.apache.spark.sql.catalyst.analysis.Analyzer;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.classic.SparkSession;

/**
 * The connector's rules that must run before Spark resolves a plan are injected as hint rules. The
 * analyser of a session with Hive support leaves those out, and has no other place for them.
 */
final class EarlyRules {
  private EarlyRules() {}

  /** For before a plan that may name a table is analysed, so whenever a name is parsed. */
  static void ensureInstalled(SparkSession spark) {
    Analyzer analyzer = spark.sessionState().analyzer();
    if (analyzer.hintResolutionRules().nonEmpty()) {
      return;
    }
    List<Rule<LogicalPlan>> ours =
        Scala.toJava(spark.extensions().buildHintResolutionRules(spark))
            .stream()
            .filter(rule -> rule.getClass().getName().startsWith("io.fluvial."))
            .toList();
    try {
      Field rules = Analyzer.class.getDeclaredField("hintResolutionRules");
      rules.setAccessible(true);
      rules.set(analyzer, Scala.seq(ours));
    } catch (ReflectiveOperationException error) {
      throw Errors.unsupported(
          "cannot add Fluvial's rules to this Spark's analyser (%s). Use Apache Spark 4.1, or turn "
              + "Hive support off.",
          error);
    }
  }
}
