#include "ops/replaced_rows.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <arrow/record_batch.h>

#include "base/control.h"
#include "base/work_queue.h"
#include "data/scan.h"
#include "log/file_statistics.h"
#include "protocol/arrow_types.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

void RemoveFiles(std::span<const FileRef> files, const TableContext& context, Change& change) {
  const std::int64_t now = context.environment->NowMillis();
  std::int64_t& bytes = change.metrics["numRemovedBytes"];
  for (const FileRef& file : files) {
    change.files.push_back(file.action().AsRemoval(now));
    bytes += change.files.back().size_bytes;
  }
  change.metrics["numRemovedFiles"] += std::ssize(files);
}

std::vector<FileRef> ReadFiles(const FileSelector& selector, LogTransaction& transaction,
                               Change& change) {
  change.reads.push_back(selector);
  return SelectFiles(*transaction.view(), selector, transaction.context().resources.threads);
}

/// Exact, where skipping by FilesThatMayMatch keeps what it cannot decide.
FileSelector PartitionsWhere(const DefinitionPtr& table, const expr::BoundExpression& condition) {
  return [table, condition](const FileBatch& files, FileMask& chosen) {
    const FileBatch candidates(files.Filtered(chosen));
    const FileMask all(candidates.size(), 1);
    arrow::FieldVector fields;
    std::vector<ArrayPtr> columns;
    for (const int column : condition.columns()) {
      fields.push_back(ToArrowField(table->schema.children[column]));
      columns.push_back(candidates.PartitionValues(*table, column, all));
    }
    const auto matches = condition.Matches(
        *arrow::RecordBatch::Make(arrow::schema(fields), candidates.size(), columns));
    for (std::int64_t next = 0; std::uint8_t& entry : chosen) {
      if (entry != 0) entry = matches->Value(next++) ? 1 : 0;
    }
  };
}

struct MatchCount {
  std::int64_t matching = 0;
  std::int64_t others = 0;
};

/// Reads only the condition's columns.
MatchCount CountMatches(const TableContext& context, const WriteSpec& spec,
                        const expr::BoundExpression& condition, const FileRef& file) {
  MatchCount count;
  RunScanTask(context, {spec.table, condition.columns()}, {file.action()},
              [&](const BatchPtr& rows) {
                CheckStop(spec.control);
                const std::int64_t matching = condition.Matches(*rows)->true_count();
                count.matching += matching;
                count.others += rows->num_rows() - matching;
                return true;
              });
  return count;
}

}  // namespace

void RemoveAllRows(LogTransaction& transaction, Change& change) {
  RemoveFiles(ReadFiles({}, transaction, change), transaction.context(), change);
}

void RemovePartitionsOf(std::span<const FileAction> new_files, const DefinitionPtr& table,
                        LogTransaction& transaction, Change& change) {
  // Other writers spell values in other ways, so each is read and then written in ours.
  using Key = std::vector<std::optional<std::string>>;
  const auto keys = std::make_shared<std::set<Key>>();
  for (const FileAction& file : new_files)
    keys->insert(file.partition_values | std::views::values | std::ranges::to<Key>());
  const FileSelector selector = [table, keys](const FileBatch& files, FileMask& chosen) {
    std::vector<Key> found(files.size());
    for (const int column : table->partition_columns) {
      const Type& type = table->schema.children[column].type;
      const ArrayPtr values = files.PartitionValues(*table, column, chosen);
      for (std::int64_t row = 0; row < files.size(); ++row) {
        found[row].push_back(values->IsNull(row)
                                 ? std::nullopt
                                 : std::optional(FormatValue(ValueAt(*values, row, type), type)));
      }
    }
    for (std::int64_t row = 0; row < files.size(); ++row)
      chosen[row] &= keys->contains(found[row]) ? 1 : 0;
  };
  RemoveFiles(ReadFiles(selector, transaction, change), transaction.context(), change);
}

void RemoveRowsWhere(const expr::BoundExpression& condition, const WriteSpec& spec,
                     LogTransaction& transaction, Change& change, NewFiles& created) {
  const TableContext& context = transaction.context();
  if (std::ranges::all_of(condition.columns(),
                          [&](int column) { return spec.table->IsPartitionColumn(column); })) {
    RemoveFiles(ReadFiles(PartitionsWhere(spec.table, condition), transaction, change), context,
                change);
    return;
  }
  const std::vector<FileRef> candidates =
      ReadFiles(FilesThatMayMatch(spec.table, condition), transaction, change);
  std::vector<MatchCount> counts(candidates.size());
  ParallelFor(candidates.size(), context.resources.threads, [&](std::size_t i) {
    counts[i] = CountMatches(context, spec, condition, candidates[i]);
  });
  std::vector<FileRef> touched;
  std::vector<FileRef> partly_kept;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (counts[i].matching == 0) continue;
    change.metrics["numDeletedRows"] += counts[i].matching;
    touched.push_back(candidates[i]);
    if (counts[i].others > 0) partly_kept.push_back(candidates[i]);
  }
  RemoveFiles(touched, context, change);
  if (partly_kept.empty()) return;
  if (spec.table->IsActive("changeDataFeed", property::kChangeDataFeed)) {
    Fail(ErrorCode::kUnsupportedFeature,
         "replacing some of a file's rows needs change files on a table with changeDataFeed, and "
         "Fluvial does not write those. Replace whole partitions, or the whole table.");
  }
  ScanSpec others = ScanSpec::Everything(spec.table);
  others.filter = condition;
  others.invert_filter = true;
  const auto rows = StreamFiles(context, std::move(others), std::move(partly_kept), std::nullopt,
                                {spec.control.stop});
  const WrittenRows copied = WriteRows(context, spec, *rows, created);
  change.metrics["numCopiedRows"] = copied.row_count;
  change.files.append_range(copied.files);
}

}  // namespace fluvial
