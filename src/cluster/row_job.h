#pragma once

#include <optional>

#include "cluster/row_plan.h"
#include "fluvial/table.h"

namespace fluvial::cluster {

/// The driver's part of a DELETE, UPDATE or MERGE. Its steps are called in the order below. The
/// files that it has taken are deleted with it, unless they may have been committed.
class RowJob {
 public:
  /// `operation` is as the history names it. `options.base` is the version that the tasks scan.
  /// Throws if the table does not allow the operation.
  RowJob(const Table& table, const TransactionOptions& options, std::string operation);

  /// Whether the table has the options' AppVersion, so that Commit is all that is left.
  bool is_repeat() const { return log_.is_repeat(); }

  /// Adds what these schemas have and the table lacks, in the same commit. Gives the new schema.
  const std::string& Evolve(std::span<const Schema> incoming);

  /// Gives what RowPlan takes. Throws if the table would not take the rows of some clause.
  Json Plan(const Json& clauses, bool allows_several_matches,
            const std::string& default_compression);

  /// One output of each task of the first job, or of those that ended before it failed.
  void TakeRows(std::span<const Json> outputs);

  /// The work of each task of the second job, so that about `cores` can share it.
  std::vector<Json> PlanFileTasks(int cores);

  /// As TakeRows, of the second job.
  void TakeFiles(std::span<const Json> outputs);

  /// `reads` are the conditions of the statement's scans of the table.
  CommitResult Commit(Properties parameters, std::map<std::string, std::int64_t> metrics,
                      std::span<const std::string> reads, const Control& control);

 private:
  std::int64_t RowsOf(RowClause::Action action, bool is_by_source) const;
  void AddMetrics();

  Transaction transaction_;
  LogTransaction& log_;
  /// The transaction may load this version again, and would then number its files otherwise.
  const StatePtr scanned_;
  DefinitionPtr table_;
  PhaseClock clock_;
  Change change_;
  NewFiles created_;
  std::optional<RowPlan> plan_;
  std::optional<MetRows> met_;
  std::vector<std::int64_t> clause_rows_;
  RowChangeCounts counts_;
};

/// For a condition on partition columns alone, or for TRUNCATE without one. Writes only the log.
CommitResult DeleteWholeFiles(const Table& table, const TransactionOptions& options,
                              const std::optional<std::string>& condition, const Control& control);

}  // namespace fluvial::cluster
