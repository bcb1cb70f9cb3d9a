#include "log/row_tracking.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/statistics.h"

namespace fluvial {

std::optional<DomainMetadata> AssignRowIds(std::vector<FileAction>& files,
                                           const TableState& previous) {
  constexpr const char* kMark = "rowIdHighWaterMark";
  const auto domain = previous.domains.find(kRowTrackingDomain);
  const std::int64_t logged =
      domain == previous.domains.end()
          ? -1
          : RequiredMember<std::int64_t>(ParseJson(domain->second.configuration), kMark);
  StatisticsParser parser({});
  const auto rows_of = [&](const FileAction& file) {
    const auto rows = parser.Parse(file.statistics.value_or("")).row_count;
    if (!rows)
      Fail(ErrorCode::kBug, "the file {} needs row ids, but has no row count.", Quoted(file.path));
    return *rows;
  };
  const auto is_add = [](const FileAction& file) { return file.kind == FileActionKind::kAdd; };

  // The files of a clone bring ids that this table has not given out.
  std::int64_t highest = logged;
  for (const FileAction& file : files) {
    if (is_add(file) && file.base_row_id)
      highest = std::max(highest, *file.base_row_id + rows_of(file) - 1);
  }
  for (FileAction& file : files) {
    if (!is_add(file)) continue;
    if (!file.default_row_commit_version) file.default_row_commit_version = previous.version + 1;
    if (file.base_row_id) continue;
    file.base_row_id = highest + 1;
    highest += rows_of(file);
  }
  if (highest == logged) return std::nullopt;
  return DomainMetadata{kRowTrackingDomain, ToText({{kMark, highest}})};
}

}  // namespace fluvial
