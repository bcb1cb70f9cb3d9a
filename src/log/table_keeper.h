#pragma once

#include <optional>
#include <string>

#include "fluvial/maintenance.h"

namespace fluvial {

/// A server, which alone may write a table's log or delete its files, and so does such work for
/// its clients. Threads may share it.
class TableKeeper {
 public:
  virtual ~TableKeeper() = default;

  /// It takes commits in this name only.
  virtual std::string UserName() = 0;

  // As the functions of these names.
  virtual void WriteCheckpoint(Version version) = 0;
  virtual void WriteLogCompaction(Version first, Version last) = 0;
  virtual std::int64_t CleanLog(std::optional<std::int64_t> retention_millis) = 0;
  virtual void WriteManifests() = 0;
  virtual VacuumResult VacuumTable(const VacuumOptions& options,
                                   const TransactionOptions& transaction) = 0;
};

}  // namespace fluvial
