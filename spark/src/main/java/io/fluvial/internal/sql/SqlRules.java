package io.fluvial.internal.sql;

import io.fluvial.internal.catalog.Alterations;
import io.fluvial.internal.catalog.LosingOverwrites;
import io.fluvial.internal.catalog.Providers;
import io.fluvial.internal.catalog.TableLike;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Scala;
import java.util.function.BiFunction;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo;
import org.apache.spark.sql.catalyst.plans.logical.AddCheckConstraint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ShowPartitions;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.execution.command.CreateTableLikeCommand;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Function1;
import scala.Tuple3;
import scala.collection.immutable.Seq;
import scala.runtime.BoxedUnit;

/** What Delta's SQL adds to a session. */
public final class SqlRules {
  private SqlRules() {}

  public static void inject(SparkSessionExtensions extensions) {
    extensions.injectParser((spark, below) -> new StatementParser((SparkSession) spark, below));
    extensions.injectCheckRule(spark -> plan -> {
      LosingOverwrites.refuse((SparkSession) spark, plan);
      return BoxedUnit.UNIT;
    });
    if (Providers.isDeltaInCharge()) {
      return;
    }
    extensions.injectHintResolutionRule(spark -> new EachNode(spark, SqlRules::beforeResolution));
    extensions.injectPostHocResolutionRule(spark -> new EachNode(spark, SqlRules::afterResolution));
    injectChanges(extensions, "table_changes", false);
    injectChanges(extensions, "table_changes_by_path", true);
  }

  private static void injectChanges(
      SparkSessionExtensions extensions, String name, boolean isByPath) {
    Function1<Seq<Expression>, LogicalPlan> plan =
        arguments -> ChangeFeeds.ofCall(Scala.toJava(arguments), isByPath);
    extensions.injectTableFunction(new Tuple3<>(
        new FunctionIdentifier(name), new ExpressionInfo(ChangeFeeds.class.getName(), name), plan));
  }

  private static LogicalPlan beforeResolution(SparkSession spark, LogicalPlan plan) {
    return plan instanceof UnresolvedRelation read ? ChangeFeeds.ofRead(spark, read)
                                                   : Providers.withLoadableProvider(spark, plan);
  }

  private static LogicalPlan afterResolution(SparkSession spark, LogicalPlan plan) {
    if (plan instanceof CreateTableLikeCommand like && TableLike.concernsUs(spark, like)) {
      return DriverCommand.of("CREATE TABLE LIKE", () -> TableLike.create(spark, like));
    }
    if (plan instanceof ShowPartitions show && show.table() instanceof ResolvedTable resolved
        && resolved.table() instanceof FluvialTable table) {
      return Partitions.query(table, show);
    }
    // The engine checks the rows within its commit, so Spark's own pass over them would be wasted.
    if (plan instanceof AddCheckConstraint add && add.resolved()
        && add.collectLeaves().head() instanceof DataSourceV2Relation relation
        && relation.table() instanceof FluvialTable table) {
      TableChange change = TableChange.addConstraint(add.checkConstraint().toV2Constraint(), null);
      return DriverCommand.of("ADD CONSTRAINT", () -> Alterations.commit(table, change));
    }
    return plan;
  }

  private static final class EachNode extends Rule<LogicalPlan> {
    private final SparkSession spark;
    private final BiFunction<SparkSession, LogicalPlan, LogicalPlan> change;

    EachNode(
        org.apache.spark.sql.SparkSession spark,
        BiFunction<SparkSession, LogicalPlan, LogicalPlan> change) {
      this.spark = (SparkSession) spark;
      this.change = change;
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      return plan.resolveOperatorsUp(Scala.rule(node -> change.apply(spark, node)));
    }
  }
}
