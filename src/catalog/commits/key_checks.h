#pragma once

#include <map>
#include <set>
#include <vector>

#include "catalog/lake.h"
#include "ops/keys/key_check.h"

namespace fluvial::catalog {

/// Holds the versions that a transaction proposes against their keys, and against those of the
/// tables that they refer to or that refer to them. It lasts over the attempts of one commit.
class KeyChecks {
 public:
  KeyChecks(Lake& lake, const Control& control) : lake_(lake), control_(control) {}

  /// Starts an attempt.
  void Reset();
  /// A table of the transaction, with what it proposes, if anything.
  void Add(std::string name, const PendingCommit& commit);
  /// One of which nothing is known to hold.
  void AddUnchecked(std::string name, const TableContext& context, const StatePtr& state);

  /// Throws if a key is broken.
  void Run();

  /// What the outcome rests on, whichever it is: all tables that were added or read.
  std::vector<Reliance> relied() const;

 private:
  struct Table {
    StatePtr committed;
    /// What the transaction does to it.
    TableStep own;
    bool is_changed = false;
    std::optional<std::vector<std::string>> children;
  };

  /// A table's location and the name of its key.
  using Check = std::pair<std::string, std::string>;

  Table& Related(const TableRecord& record);
  Table& ParentOf(const Table& child, const Key& key);
  void CheckChildrenOf(Table& parent);
  void RunOnce(const Table& table, const Key& key);
  /// What other writers did to it since the attempt before. Absent if that is more than rows.
  std::optional<TableStep> StepOfOthers(const Table& table) const;

  Lake& lake_;
  const Control& control_;
  std::map<std::string, Table> tables_;
  std::set<Check> passed_;
  // Of the attempt before.
  std::map<std::string, Table> earlier_tables_;
  std::set<Check> passed_earlier_;
};

}  // namespace fluvial::catalog
