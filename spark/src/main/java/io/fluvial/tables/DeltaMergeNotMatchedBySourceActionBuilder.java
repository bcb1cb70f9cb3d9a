package io.fluvial.tables;

/** What becomes of a target row without a source row. */
public final class DeltaMergeNotMatchedBySourceActionBuilder extends TargetRowActions {
  DeltaMergeNotMatchedBySourceActionBuilder(MergeClause clause) {
    super(clause);
  }
}
