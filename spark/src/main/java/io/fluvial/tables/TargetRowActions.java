package io.fluvial.tables;

import java.util.Map;
import org.apache.spark.sql.Column;

/** What a clause can do to a row of the target. */
public abstract sealed class TargetRowActions permits DeltaMergeMatchedActionBuilder,
    DeltaMergeNotMatchedBySourceActionBuilder {
  final MergeClause clause;

  TargetRowActions(MergeClause clause) {
    this.clause = clause;
  }

  public DeltaMergeBuilder update(Map<String, Column> set) {
    return clause.update(set);
  }

  public DeltaMergeBuilder update(scala.collection.Map<String, Column> set) {
    return update(Arguments.fromScala(set));
  }

  public DeltaMergeBuilder updateExpr(Map<String, String> set) {
    return update(Arguments.columns(set));
  }

  public DeltaMergeBuilder updateExpr(scala.collection.Map<String, String> set) {
    return updateExpr(Arguments.fromScala(set));
  }

  public DeltaMergeBuilder delete() {
    return clause.delete();
  }
}
