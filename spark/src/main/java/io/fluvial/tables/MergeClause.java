package io.fluvial.tables;

import io.fluvial.internal.table.Scala;
import java.util.Map;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.DeleteAction;
import org.apache.spark.sql.catalyst.plans.logical.InsertAction;
import org.apache.spark.sql.catalyst.plans.logical.InsertStarAction;
import org.apache.spark.sql.catalyst.plans.logical.MergeAction;
import org.apache.spark.sql.catalyst.plans.logical.UpdateAction;
import org.apache.spark.sql.catalyst.plans.logical.UpdateStarAction;
import org.apache.spark.sql.classic.SparkSession;
import scala.Option;

/** A clause that has its kind and condition, and waits for its action. */
record MergeClause(
    DeltaMergeBuilder merge, SparkSession spark, When when, Option<Expression> condition) {
  enum When { MATCHED, NOT_MATCHED, NOT_MATCHED_BY_SOURCE }

  record Complete(When when, MergeAction action) {}

  DeltaMergeBuilder update(Map<String, Column> set) {
    return with(new UpdateAction(condition, Scala.seq(Arguments.assignments(spark, set)), false));
  }

  DeltaMergeBuilder updateAll() {
    return with(new UpdateStarAction(condition));
  }

  DeltaMergeBuilder insert(Map<String, Column> values) {
    return with(new InsertAction(condition, Scala.seq(Arguments.assignments(spark, values))));
  }

  DeltaMergeBuilder insertAll() {
    return with(new InsertStarAction(condition));
  }

  DeltaMergeBuilder delete() {
    return with(new DeleteAction(condition));
  }

  private DeltaMergeBuilder with(MergeAction action) {
    return merge.with(new Complete(when, action));
  }
}
