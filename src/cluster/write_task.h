#pragma once

#include <optional>
#include <string>

#include "data/table_writer.h"
#include "protocol/json.h"

namespace fluvial::cluster {

/// What each task of a write is told.
struct TaskPlan {
  DefinitionPtr table;
  /// As HostBatchSchema takes it.
  std::string rows_schema_json;
  ComputedColumns computed_columns = ComputedColumns::kGiven;
  std::int64_t now_micros = 0;
  std::optional<std::string> replace_where;
  std::optional<std::string> compression;
  std::optional<std::int64_t> max_file_rows;

  Json ToWire() const;
  static TaskPlan FromWire(const Json& wire);
};

/// Stores one task's rows. Its files are deleted with it, unless they were handed over. It reads
/// nothing of the log. One thread at a time.
class WriteTask {
 public:
  /// Tasks take identity numbers in turn, so each has its own `index` below `count`. Throws what
  /// the plan's rows, rules or options deserve, so the driver makes one before any task runs.
  WriteTask(TableContext context, TaskPlan plan, int index, int count, Control control);

  /// See CopyHostBatch.
  void Add(std::span<const std::int64_t> layout);

  /// Gives what TaskOutputs takes.
  Json Finish();

  /// Leaves the files to the driver.
  void HandOver();

 private:
  void StartFiles();
  void EndFiles();

  const TableContext context_;
  const TaskPlan plan_;
  const Control control_;
  const ArrowSchemaPtr rows_schema_;
  const RowIntake intake_;
  IdentityNumbers numbers_;
  NewFiles created_;
  WrittenRows written_;
  /// The rows that the current writer may still take.
  std::int64_t room_rows_ = 0;
  std::optional<DataWriter> writer_;
};

}  // namespace fluvial::cluster
