#include "ops/maintain/small_files.h"

#include <algorithm>

#include "data/file_rows.h"
#include "ops/commit.h"
#include "ops/maintain/rewrite.h"

namespace fluvial {
namespace {

/// A file is small below this fraction of the target size.
constexpr std::int64_t kSmallFileDivisor = 4;
/// The writer waits for a round, so it rewrites about this many target sizes at most.
constexpr std::int64_t kTargetsPerRound = 4;

/// The files of one partition that are worth joining, in their order. Their size is taken from
/// `budget_bytes`.
FileGroup ChooseJoinable(const FileGroup& files, std::int64_t& budget_bytes) {
  // By rows, since the size of a tiny file is mostly its footer.
  std::vector<std::pair<std::int64_t, std::size_t>> by_rows;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (const auto rows = LoggedLiveRows(files[i].action())) by_rows.emplace_back(*rows, i);
  }
  std::ranges::sort(by_rows);
  std::size_t count = 0;
  std::int64_t rows_below = 0;
  std::int64_t bytes_left = budget_bytes;
  for (std::size_t i = 0; i < by_rows.size() && bytes_left > 0; ++i) {
    const auto [rows, index] = by_rows[i];
    bytes_left -= files[index].files->size_bytes(files[index].row);
    if (i > 0 && rows <= rows_below) {
      count = i + 1;
      budget_bytes = bytes_left;
    }
    rows_below += rows;
  }
  by_rows.resize(count);
  std::ranges::sort(by_rows, {}, [](const auto& entry) { return entry.second; });
  FileGroup chosen;
  for (const auto& [rows, index] : by_rows) chosen.push_back(files[index]);
  return chosen;
}

}  // namespace

CommitResult JoinSmallFiles(LogTransaction transaction,
                            std::optional<std::int64_t> target_file_bytes, const Control& control) {
  const DefinitionPtr table = transaction.WritableView()->definition;
  const std::int64_t target_bytes = WriteSpec{table, target_file_bytes}.TargetFileBytes();
  const std::int64_t small_bytes = target_bytes / kSmallFileDivisor;
  std::vector<FileRef> small = FilesOfPartitions(transaction, std::nullopt);
  std::erase_if(small, [&](const FileRef& file) {
    return file.files->size_bytes(file.row) >= small_bytes || file.action().clustering_provider;
  });
  std::vector<FileGroup> groups;
  std::int64_t budget_bytes =
      std::min(target_bytes, INT64_MAX / kTargetsPerRound) * kTargetsPerRound;
  for (const FileGroup& partition : ByPartition(small)) {
    if (FileGroup files = ChooseJoinable(partition, budget_bytes); !files.empty())
      groups.push_back(std::move(files));
  }
  if (groups.empty()) return {.version = transaction.view()->version};

  Change change{
      .operation = "OPTIMIZE",
      .parameters = {
          {"predicate", "[]"}, {"zOrderBy", "[]"}, {"clusterBy", "[]"}, {"auto", "true"}}};
  NewFiles created(transaction.context().store);
  Rewrite{.from = table, .target_file_bytes = target_file_bytes, .control = control}.Run(
      transaction.context(), groups, change, created);
  return CommitChange(std::move(transaction), std::move(change), std::move(created), control);
}

}  // namespace fluvial
