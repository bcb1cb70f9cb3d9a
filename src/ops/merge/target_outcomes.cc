#include "ops/merge/target_outcomes.h"

#include "base/batches.h"
#include "base/error.h"
#include "base/text.h"
#include "data/row_rules.h"

namespace fluvial {

BatchPtr WithFileColumn(const BatchPtr& rows, std::size_t file) {
  return WithColumn(rows, kFileColumn,
                    ArrayOfNumbers<arrow::Int32Array>(
                        std::vector(rows->num_rows(), static_cast<std::int32_t>(file))));
}

JoinedRows::Side UnmatchedRows(const arrow::RecordBatch& with_positions, const RowSet& matched) {
  const MaskPtr has_match = RowsIn(matched, with_positions);
  JoinedRows::Side side{&with_positions};
  for (std::int32_t row = 0; row < with_positions.num_rows(); ++row) {
    if (!has_match->Value(row)) side.rows.push_back(row);
  }
  return side;
}

TargetOutcomes::TargetOutcomes(const MergePlan& plan, const std::vector<FileRef>& files)
    : plan_(plan), files_(files.size()) {
  for (std::size_t i = 0; i < files.size(); ++i) files_[i].touched.file = files[i];
}

template <typename Visit>
void TargetOutcomes::ForEachRow(const JoinedRows::Side& target, const Visit& visit) {
  const auto positions = PositionsOf(*target.batch);
  const auto* file_of =
      target.batch->GetColumnByName(kFileColumn)->data()->GetValues<std::int32_t>(1);
  for (auto row = target.rows.begin(); row != target.rows.end();) {
    const std::int32_t index = file_of[*row];
    File& file = files_[index];
    const std::scoped_lock lock(file.mutex);
    for (; row != target.rows.end() && file_of[*row] == index; ++row)
      visit(file, positions[*row], *row);
  }
}

void TargetOutcomes::AddMatches(JoinedRows matches) {
  if (plan_.matched.empty() && plan_.not_matched_by_source.empty()) return;
  const bool allows_several = plan_.allows_several_matches();
  ForEachRow(matches.target, [&](File& file, std::int64_t position, std::int32_t row) {
    if (!file.matched.Add(position) && !allows_several)
      FailSeveralMatches(*matches.target.batch, row);
  });
  Decide(std::move(matches), plan_.matched, of_matched_);
}

void TargetOutcomes::AddUnmatched(std::size_t file, const BatchPtr& rows) {
  Decide({plan_.scope, UnmatchedRows(*rows, files_[file].matched), {}}, plan_.not_matched_by_source,
         of_unmatched_);
}

void TargetOutcomes::Decide(JoinedRows rows, std::span<const BoundClause> clauses, Counts& counts) {
  for (const BoundClause& clause : clauses) {
    const auto outcome = clause.builder ? &TouchedFile::updated : &TouchedFile::deleted;
    std::int64_t count = 0;
    ForEachRow(rows.ExtractWhere(clause.condition).target,
               [&](File& file, std::int64_t position, std::int32_t /*row*/) {
                 if ((file.touched.*outcome).Add(position)) ++count;
               });
    (clause.builder ? counts.updated : counts.deleted) += count;
  }
}

void TargetOutcomes::FailSeveralMatches(const arrow::RecordBatch& target, std::int32_t row) const {
  std::vector<std::string> key;
  for (const int column : plan_.on.columns()) {
    if (column >= plan_.scope.target_columns()) break;
    const Field& field = plan_.scope.schema().children[column];
    key.push_back(std::format("{} = {}", NamesToSql({field.name}),
                              ShownValue(*target.GetColumnByName(field.name), row, field.type)));
  }
  Fail(ErrorCode::kMultipleMatches,
       "several source rows match the target row{}{}, so it is not clear which should apply. Keep "
       "one source row for each key; nothing was written.",
       key.empty() ? "" : " with ", Join(key));
}

std::vector<TouchedFile> TargetOutcomes::TakeTouched(std::vector<std::size_t>& indices) {
  std::vector<TouchedFile> touched;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (files_[i].touched.deleted.empty() && files_[i].touched.updated.empty()) continue;
    touched.push_back(std::move(files_[i].touched));
    indices.push_back(i);
  }
  return touched;
}

void TargetOutcomes::AddMetrics(Change& change) const {
  change.metrics.insert({{"numTargetRowsUpdated", of_matched_.updated + of_unmatched_.updated},
                         {"numTargetRowsDeleted", of_matched_.deleted + of_unmatched_.deleted},
                         {"numTargetRowsMatchedUpdated", of_matched_.updated.load()},
                         {"numTargetRowsMatchedDeleted", of_matched_.deleted.load()},
                         {"numTargetRowsNotMatchedBySourceUpdated", of_unmatched_.updated.load()},
                         {"numTargetRowsNotMatchedBySourceDeleted", of_unmatched_.deleted.load()}});
}

}  // namespace fluvial
