#pragma once

#include <span>

#include "data/table_writer.h"
#include "protocol/json.h"

// What tasks have stored, on its way to the one commit.

namespace fluvial::cluster {

/// On an executor. `written` may hold change files too.
Json OutputToWire(const WrittenRows& written, const IdentityNumbers& numbers);

/// On the driver: those of all tasks.
struct TaskOutputs {
  /// Takes over the files, which are deleted if this throws: kTableReplaced, if some are not where
  /// the driver looks for them.
  TaskOutputs(const TableContext& context, const Schema& table, std::span<const Json> outputs);

  WrittenRows written;
  /// StoredIn gives the definition to commit.
  IdentityNumbers numbers;
  /// For LogTransaction::Stage. The commit makes their folders durable.
  NewFiles created;
};

/// For a job that fails before its commit. What cannot be deleted is left to a vacuum.
void DeleteOutputs(const TableContext& context, std::span<const Json> outputs);

}  // namespace fluvial::cluster
