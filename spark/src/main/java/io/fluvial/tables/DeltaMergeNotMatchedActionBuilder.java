package io.fluvial.tables;

import java.util.Map;
import org.apache.spark.sql.Column;

/** What becomes of a source row without a target row. */
public final class DeltaMergeNotMatchedActionBuilder {
  private final MergeClause clause;

  DeltaMergeNotMatchedActionBuilder(MergeClause clause) {
    this.clause = clause;
  }

  public DeltaMergeBuilder insert(Map<String, Column> values) {
    return clause.insert(values);
  }

  public DeltaMergeBuilder insert(scala.collection.Map<String, Column> values) {
    return insert(Arguments.fromScala(values));
  }

  public DeltaMergeBuilder insertExpr(Map<String, String> values) {
    return insert(Arguments.columns(values));
  }

  public DeltaMergeBuilder insertExpr(scala.collection.Map<String, String> values) {
    return insertExpr(Arguments.fromScala(values));
  }

  public DeltaMergeBuilder insertAll() {
    return clause.insertAll();
  }
}
