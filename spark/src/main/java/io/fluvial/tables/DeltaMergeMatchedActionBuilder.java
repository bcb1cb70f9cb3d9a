package io.fluvial.tables;

/** What becomes of a target row that a source row matches. */
public final class DeltaMergeMatchedActionBuilder extends TargetRowActions {
  DeltaMergeMatchedActionBuilder(MergeClause clause) {
    super(clause);
  }

  public DeltaMergeBuilder updateAll() {
    return clause.updateAll();
  }
}
