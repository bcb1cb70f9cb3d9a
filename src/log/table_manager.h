#pragma once

#include <string_view>
#include <vector>

#include "fluvial/maintenance.h"
#include "log/listing.h"
#include "protocol/table_definition.h"

namespace fluvial {

class PendingCommit;

/// A catalog's part in the work on one of its tables, managed or not. Threads may share it.
class TableManager {
 public:
  virtual ~TableManager() = default;

  /// Commits in the way that the table's protocol asks for, and keeps the catalog informed.
  virtual CommitResult Commit(PendingCommit& commit, const Control& control) = 0;

  /// Whether the name is this table's.
  virtual bool HasName(std::string_view name) = 0;
  /// Of another table of the catalog. Throws kTableNotFound.
  virtual DefinitionPtr DefinitionOf(std::string_view name) = 0;

  /// Before a cleanup deletes the log up to this checkpoint.
  virtual void KeepLogFrom(const LogListing::Checkpoint& checkpoint) = 0;

  /// Where storage differs from the catalog's copy of the log, or that from its hashes.
  virtual std::vector<Problem> ProblemsOfLog(const Control& control) = 0;
  /// The keys that the table's rows break.
  virtual std::vector<Problem> ProblemsOfKeys(const Control& control) = 0;

  virtual RebuildLogResult RebuildLog(const RebuildLogOptions& options) = 0;
};

}  // namespace fluvial
