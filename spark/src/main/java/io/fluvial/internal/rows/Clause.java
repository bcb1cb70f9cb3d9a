package io.fluvial.internal.rows;

import java.io.Serializable;
import java.util.List;

/**
 * The engine's RowClause: what a statement does with some of its rows.
 *
 * @param given the table's columns that its rows bring; the table supplies the others
 * @param unchanged those of them that an update only copies
 */
record Clause(Action action, boolean isBySource, List<Integer> given, List<Integer> unchanged)
    implements Serializable {
  enum Action { INSERT, UPDATE, DELETE, KEEP }

  boolean writes() {
    return action == Action.INSERT || action == Action.UPDATE;
  }

  /** One that writes no row. */
  static Clause of(Action action, boolean isBySource) {
    return new Clause(action, isBySource, List.of(), List.of());
  }
}
