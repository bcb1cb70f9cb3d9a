#pragma once

#include <map>
#include <vector>

#include "cluster/wire.h"
#include "data/row_intake.h"
#include "ops/rows/row_changes.h"

// What the driver and the tasks of a DELETE, UPDATE or MERGE tell each other.

namespace fluvial::cluster {

/// What a statement does with some of its rows. A DELETE or UPDATE has one.
struct RowClause {
  /// kKeep is for matched rows that no clause wants, since they too must have only one match.
  enum class Action { kInsert, kUpdate, kDelete, kKeep };

  /// From {"action", "isBySource", "given", "unchanged"}.
  static RowClause FromWire(const Json& wire);

  Action action;
  /// Whether it is for target rows without a match.
  bool is_by_source;
  /// The table's columns that its rows bring. The table supplies the others.
  std::vector<int> given;
  /// Those of them that an update only copies.
  std::vector<int> unchanged;

  bool writes() const { return action == Action::kInsert || action == Action::kUpdate; }
};

struct RowPlan {
  /// From {"table", "clauses", "allowsSeveralMatches", "nowMicros"}, and perhaps "compression".
  explicit RowPlan(const Json& wire);

  /// `context` with the Parquet options of new files.
  TableContext ForWriting(TableContext context) const;

  bool Has(RowClause::Action action) const;

  /// Whether the commit has change files. Tasks must agree on it before they see a row.
  bool RecordsChanges() const;

  /// Of the rows that a host passes for this clause: the given columns, then as longs the number of
  /// the target row's file, its position and its id. An insert has none of those, and only an
  /// update has the last.
  ArrowSchemaPtr SchemaOf(const RowClause& clause) const;

  /// For the given columns. Throws if the table would not take the rows of this clause.
  RowIntake IntakeFor(const RowClause& clause) const;

  DefinitionPtr table;
  std::vector<RowClause> clauses;
  /// Whether several source rows may match one target row.
  bool allows_several_matches;
  expr::Context expressions;
  std::optional<std::string> compression;
};

/// The target rows that a statement has met, by the number of their file.
class MetRows {
 public:
  struct OfFile {
    /// Also those that stay as they are.
    RowSet all;
    RowSet deleted;
    RowSet updated;
  };

  explicit MetRows(const RowPlan& plan) : allows_repeats_(plan.allows_several_matches) {}

  /// Both throw kMultipleMatches for a row that is met again.
  void Add(RowClause::Action action, std::span<const std::int64_t> files,
           std::span<const std::int64_t> positions);
  void AddFromWire(const Json& wire);

  Json ToWire() const;
  const std::map<std::int64_t, OfFile>& files() const { return files_; }

 private:
  void MeetAgain() const;

  bool allows_repeats_;
  std::map<std::int64_t, OfFile> files_;
};

std::string RowSetToWire(const RowSet& rows);
RowSet RowSetFromWire(const Json& wire);

Json CountsToWire(const RowChangeCounts& counts);
void AddCountsFromWire(const Json& wire, RowChangeCounts& counts);

}  // namespace fluvial::cluster
