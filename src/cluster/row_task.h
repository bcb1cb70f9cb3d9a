#pragma once

#include <deque>

#include "cluster/row_plan.h"

// The executors' part of a DELETE, UPDATE or MERGE. Neither job reads anything of the log.

namespace fluvial::cluster {

/// A task of the first job: stores inserted and updated rows, and notes which target rows go. Its
/// files are deleted with it, unless they were handed over. One thread at a time.
class RowTask {
 public:
  /// Each task has its own `index` below `count`.
  RowTask(const TableContext& context, RowPlan plan, int index, int count, const Control& control);

  /// Rows of RowPlan::SchemaOf(clause), as CopyHostBatch takes them.
  void Add(std::size_t clause, std::span<const std::int64_t> layout);

  /// Gives what RowJob::TakeRows takes.
  Json Finish();

  /// Leaves the files to the driver.
  void HandOver();

 private:
  struct Input {
    ArrowSchemaPtr schema;
    std::optional<RowIntake> intake;
    std::int64_t rows = 0;
  };

  void Write(const RowClause& clause, const RowIntake& intake, const BatchPtr& rows);

  const RowPlan plan_;
  const DefinitionPtr stored_;
  const ArrowSchemaPtr stored_schema_;
  const ArrowSchemaPtr change_schema_;
  std::deque<Input> inputs_;  // By clause.
  MetRows met_;
  IdentityNumbers numbers_;
  NewFiles created_;
  DataWriter data_;
  std::optional<DataWriter> changes_;
};

/// A task of the second job: takes rows out of the files that `work` lists, by deletion vectors or
/// by rewriting, and records the rows as they were. `work` is one of RowJob::PlanFileTasks. The
/// files that it writes go in `created`. Gives what RowJob::TakeFiles takes.
Json RemoveMetRows(const TableContext& context, const RowPlan& plan, const Json& work,
                   const Control& control, NewFiles& created);

}  // namespace fluvial::cluster
