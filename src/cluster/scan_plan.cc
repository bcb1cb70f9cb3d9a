#include "cluster/scan_plan.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "cluster/wire.h"
#include "log/file_statistics.h"

namespace fluvial::cluster {
namespace {

/// So that neither a wrong size in the log nor a tiny setting makes a plan without end.
constexpr std::int64_t kMaxRangesOfFile = 1 << 16;
/// Sizes are added up, and nobody has checked them yet.
constexpr std::int64_t kMaxPlannedBytes = std::int64_t{1} << 40;

std::optional<std::int64_t> LiveRowsOfScanFile(const FileRef& file, StatisticsParser& parser) {
  const auto rows = parser.Parse(file.files->statistics(file.row)).row_count;
  if (!rows) return std::nullopt;
  const auto deleted = file.files->deletion_vector(file.row);
  return std::clamp<std::int64_t>(*rows - (deleted ? deleted->cardinality : 0), 0,
                                  kMaxPlannedBytes);
}

}  // namespace

std::int64_t ScanFile::size_bytes() const {
  return std::clamp<std::int64_t>(ref().files->size_bytes(ref().row), 0, kMaxPlannedBytes);
}

expr::BoundExpression BindScanCondition(std::string_view condition, const Schema& schema) {
  return expr::BoundExpression::BindCondition(
      expr::Expression::Parse(condition, expr::Dialect::kStored), schema);
}

ScanFiles ScanFiles::OfSnapshot(const StatePtr& state, const std::optional<std::string>& condition,
                                int threads) {
  ScanFiles scan{state->definition};
  const FileSelector selector =
      condition ? FilesThatMayMatch(scan.table, BindScanCondition(*condition, scan.table->schema))
                : FileSelector();
  const FileNumbers numbers(state);
  for (const FileRef& file : SelectFiles(*state, selector, threads)) {
    ScanFile& added = scan.files.emplace_back();
    added.source.changed.file = file;
    added.number = numbers.NumberOf(file);
  }
  return scan;
}

ScanFiles ScanFiles::OfFeed(const FeedPlan& plan) {
  ScanFiles scan{plan.table, true};
  for (const FeedFile& file : plan.files) scan.files.push_back({file, std::ssize(scan.files)});
  return scan;
}

ScanFiles ScanFiles::Where(std::string_view condition) const {
  const expr::BoundExpression bound = BindScanCondition(condition, table->schema);
  if (is_feed && !ReadsOnlyPartitions(*table, bound))
    Fail(ErrorCode::kBug, "changes were to be skipped by statistics. Please report this.");
  std::unordered_map<const FileBatch*, FileMask> masks;
  for (const ScanFile& file : files) {
    const FileBatch* batch = file.ref().files.get();
    masks.try_emplace(batch, batch->size(), 0).first->second[file.ref().row] = 1;
  }
  const FileSelector selector = FilesThatMayMatch(table, bound);
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): the masks are independent.
  for (auto& [batch, mask] : masks) selector(*batch, mask);
  ScanFiles kept{table, is_feed};
  for (const ScanFile& file : files) {
    if (masks.at(file.ref().files.get())[file.ref().row] != 0) kept.files.push_back(file);
  }
  return kept;
}

void ScanFiles::KeepEnoughFor(std::int64_t rows) {
  if (is_feed) return;
  StatisticsParser parser({});
  auto end = files.begin();
  for (; end != files.end() && rows > 0; ++end)
    rows -= LiveRowsOfScanFile(end->ref(), parser).value_or(0);
  files.erase(end, files.end());
}

std::int64_t ScanFiles::TotalBytes() const {
  std::int64_t bytes = 0;
  for (const ScanFile& file : files) bytes += file.size_bytes();
  return bytes;
}

std::optional<std::int64_t> ScanFiles::TotalRows() const {
  if (is_feed) return std::nullopt;
  StatisticsParser parser({});
  std::int64_t total = 0;
  for (const ScanFile& file : files) {
    const auto rows = LiveRowsOfScanFile(file.ref(), parser);
    if (!rows) return std::nullopt;
    total += *rows;
  }
  return total;
}

ScanPlan::ScanPlan(ScanFiles files, const Packing& packing) : files_(std::move(files)) {
  const std::int64_t open_cost =
      std::clamp<std::int64_t>(packing.open_cost_bytes, 0, kMaxPlannedBytes);
  const std::int64_t cost = files_.TotalBytes() + open_cost * std::ssize(files_.files);
  const std::int64_t share = cost / std::max<std::int64_t>(packing.min_partitions, 1);
  const std::int64_t partition_bytes =
      std::max<std::int64_t>(std::min(packing.max_partition_bytes, std::max(open_cost, share)), 1);
  for (std::size_t file = 0; file < files_.files.size(); ++file) {
    const std::int64_t size = files_.files[file].size_bytes();
    const std::int64_t step = std::max(partition_bytes, size / kMaxRangesOfFile);
    // An old removal may give no size, and must be read all the same.
    for (std::int64_t start = 0; start == 0 || start < size; start += step)
      ranges_.push_back({file, start, std::min(step, size - start)});
  }
  std::ranges::stable_sort(ranges_, std::greater(), &Range::bytes);
  Deal(partition_bytes, open_cost);
  if (packing.max_partitions > 0 && std::ssize(starts_) > packing.max_partitions)
    Deal((files_.TotalBytes() + open_cost * std::ssize(ranges_)) / packing.max_partitions + 1,
         open_cost);
}

void ScanPlan::Deal(std::int64_t partition_bytes, std::int64_t open_cost_bytes) {
  starts_.clear();
  std::int64_t filled = 0;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    if (i == 0 || filled + ranges_[i].bytes > partition_bytes) {
      starts_.push_back(i);
      filled = 0;
    }
    filled += ranges_[i].bytes + open_cost_bytes;
  }
}

Json ScanPlan::PartitionToWire(std::size_t partition) const {
  const std::size_t end = partition + 1 < starts_.size() ? starts_[partition + 1] : ranges_.size();
  std::vector<FileAction> actions;
  Json ranges = Json::array();
  for (std::size_t i = starts_.at(partition); i < end; ++i) {
    const Range& range = ranges_[i];
    const ScanFile& file = files_.files[range.file];
    Json wire = {{"action", actions.size()}, {"number", file.number}, {"start", range.start}};
    actions.push_back(file.ref().action());
    // The last range is open-ended, so that a wrong size in the log loses no rows.
    if (range.start + range.bytes < file.size_bytes()) wire["end"] = range.start + range.bytes;
    if (files_.is_feed) {
      wire["version"] = file.source.version;
      wire["millis"] = file.source.millis;
    }
    if (const auto& before = file.source.changed.before) {
      wire["before"] = actions.size();
      actions.push_back(before->action());
    }
    ranges.push_back(std::move(wire));
  }
  return {{"actions", FilesToWire(actions)}, {"ranges", std::move(ranges)}};
}

}  // namespace fluvial::cluster
