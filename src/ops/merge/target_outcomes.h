#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "ops/merge/joined_rows.h"
#include "ops/merge/merge_plan.h"
#include "ops/rows/row_changes.h"

namespace fluvial {

/// The index of a row's file among the candidates, as an integer.
inline constexpr const char* kFileColumn = "\xFF file";

/// What becomes of each target row. Threads may share it.
class TargetOutcomes {
 public:
  /// Target batches have kPositionColumn and kFileColumn, which indexes `files`.
  TargetOutcomes(const MergePlan& plan, const std::vector<FileRef>& files);

  /// Throws kMultipleMatches.
  void AddMatches(JoinedRows matches);

  /// After all matches: for rows of one file, of which those without a match are meant.
  void AddUnmatched(std::size_t file, const BatchPtr& rows);

  /// After all rows: the files that change, and for each the index that it has here.
  std::vector<TouchedFile> TakeTouched(std::vector<std::size_t>& indices);

  const RowSet& matched(std::size_t file) const { return files_[file].matched; }

  void AddMetrics(Change& change) const;

 private:
  struct File {
    TouchedFile touched;
    RowSet matched;
    std::mutex mutex;
  };
  struct Counts {
    std::atomic<std::int64_t> updated;
    std::atomic<std::int64_t> deleted;
  };

  /// Calls `visit` for each row, under its file's lock.
  template <typename Visit>
  void ForEachRow(const JoinedRows::Side& target, const Visit& visit);
  void Decide(JoinedRows rows, std::span<const BoundClause> clauses, Counts& counts);
  [[noreturn]] void FailSeveralMatches(const arrow::RecordBatch& target, std::int32_t row) const;

  const MergePlan& plan_;
  std::deque<File> files_;
  Counts of_matched_;
  Counts of_unmatched_;
};

BatchPtr WithFileColumn(const BatchPtr& rows, std::size_t file);

/// The rows of the batch that are not in `matched`.
JoinedRows::Side UnmatchedRows(const arrow::RecordBatch& with_positions, const RowSet& matched);

}  // namespace fluvial
