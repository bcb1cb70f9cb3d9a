#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/write_task.h"
#include "fluvial/table.h"
#include "ops/write_plan.h"

namespace fluvial::cluster {

struct WriteRequest {
  /// As the log writes a schema. Only a creation may do without rows.
  std::optional<std::string> rows_schema_json;
  ComputedColumns computed_columns = ComputedColumns::kGiven;

  /// In place of `write` and the five after it.
  std::optional<CreateOptions> create;
  /// The creation is a REPLACE TABLE, which needs a table.
  bool must_exist = false;
  WriteOptions write;
  /// See PlanAsRearrangement.
  bool changes_data = true;
  std::vector<std::string> cluster_by;
  /// Set only if the write makes the table.
  Properties new_table_properties;
  /// The replace-where predicate as the user wrote it, for the history.
  std::optional<std::string> given_predicate;
  /// For the epoch of a streaming query: its parameters in the history.
  std::optional<Properties> epoch;

  std::optional<std::string> compression;
  /// For a table that has no property for it.
  std::optional<std::string> default_compression;
  std::optional<std::int64_t> max_file_rows;
};

/// The driver's side of one write. It touches nothing before Commit. One thread at a time.
class WriteJob {
 public:
  /// Throws what would stop the write, as far as that can be known without its rows.
  WriteJob(const Table& table, const TransactionOptions& options, WriteRequest request,
           Control control);

  /// The table as it will be. Null if there is nothing to do, as for a repeated AppVersion.
  DefinitionPtr table() const { return plan_ ? plan_->spec.table : nullptr; }

  /// Absent if no rows are to be stored.
  const std::optional<TaskPlan>& tasks() const { return tasks_; }

  /// Once. It takes over the tasks' files: if it throws they are deleted, unless they may have been
  /// committed. `reads` are as for RecordReads.
  CommitResult Commit(std::span<const Json> outputs, std::span<const std::string> reads);

 private:
  void Plan(WriteRequest& request);

  /// It keeps the log, which the commit's failure may need.
  const Table table_;
  const Control control_;
  StatePtr base_;
  std::optional<LogTransaction> transaction_;
  std::optional<WritePlan> plan_;
  std::optional<TaskPlan> tasks_;
};

/// The schema that a write of such rows with SchemaMode::kMerge gives the options' base.
Schema MergedSchema(const Table& table, const TransactionOptions& options, const Schema& rows);

/// For a transaction whose rows come from scans of its own table with these conditions. Before
/// anything is staged.
void RecordReads(LogTransaction& transaction, std::span<const std::string> conditions);

}  // namespace fluvial::cluster
