#include "data/data_files.h"

#include <algorithm>

#include <arrow/buffer.h>

#include "base/uri.h"
#include "protocol/partition_values.h"

namespace fluvial {
namespace {

// With kMaxOpenFiles, well below the lowest usual limit on open files, 256.
constexpr int kMaxClosingFiles = 8;
/// About what a remote store has yet to send of a file when it is closed.
constexpr std::int64_t kMaxUnsentBytes = 16 << 20;
/// Writing less is over before the caller misses a report.
constexpr std::int64_t kQuickWriteBytes = 4 << 20;
constexpr std::int64_t kMinFooterBudgetBytes = 1 << 20;

int ClosingThreads(const TableContext& context) {
  if (!context.writes_in_background) return 1;
  return context.is_remote() ? kRequestsInFlight : kMaxClosingFiles;
}

}  // namespace

bool IsOwnDataFileName(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("part-") &&
         name.find('.') ==
             std::string_view("part-00000-00000000-0000-0000-0000-000000000000").size();
}

DataFiles::DataFiles(const TableContext& context, const DataFileFormat& format, FileActionKind kind,
                     std::int64_t target_bytes, NewFiles& created, const Watch& watch)
    : context_(context),
      format_(format),
      kind_(kind),
      target_bytes_(target_bytes),
      created_(created),
      watch_(watch),
      closing_(ClosingThreads(context)) {}

void DataFiles::Append(const NullableStringMap* partition, DataRowGroup group, bool is_last) {
  const std::int64_t group_bytes = group.encoded.size_bytes();
  auto file = std::ranges::find(open_, partition, &OpenFile::partition);
  if (file == open_.end()) {
    file = Open(partition);
    file->statistics = std::move(group.statistics);
  } else {
    open_.splice(open_.end(), open_, file);
    Accumulate(file->statistics, group.statistics);
  }
  if (group_bytes < kQuickWriteBytes) {
    file->writer.Append(std::move(group.encoded));
  } else {
    watch_.Run([&] { file->writer.Append(std::move(group.encoded)); });
  }
  // Another row group like this one would leave the file further from the target than it is now.
  if (is_last || file->writer.size_bytes() + group_bytes / 2 >= target_bytes_ ||
      file->writer.row_groups() == ParquetWriter::kMaxRowGroups)
    Close(file);
  LimitHeldFooters();
}

/// Tiny row groups make a footer that is larger than the rows.
void DataFiles::LimitHeldFooters() {
  const auto held_by = [](const OpenFile& file) { return file.writer.held_bytes(); };
  std::int64_t held = 0;
  for (const OpenFile& file : open_) held += held_by(file);
  if (held > std::max(context_.resources.memory_budget_bytes / 16, kMinFooterBudgetBytes))
    Close(std::ranges::max_element(open_, {}, held_by));
}

std::vector<FileAction> DataFiles::Finish() {
  while (!open_.empty()) Close(open_.begin());
  while (!closing_.empty()) AwaitOldestClose();
  return std::move(actions_);
}

DataFiles::Position DataFiles::Open(const NullableStringMap* partition) {
  if (open_.size() == kMaxOpenFiles) Close(open_.begin());
  const bool is_data = kind_ == FileActionKind::kAdd;
  const std::string path =
      std::format("{}{}{}-{:05}-{}{}", is_data ? "" : "_change_data/", PartitionFolder(*partition),
                  is_data ? "part" : "cdc", actions_.size(), context_.environment->NewUuid(),
                  format_.file_extension());
  const std::string location = context_.location + "/" + path;
  created_.Add(location);
  actions_.push_back({.kind = kind_,
                      .path = EncodeLogPath(path),
                      .partition_values = *partition,
                      .data_change = is_data});
  return open_.insert(open_.end(),
                      {partition, actions_.size() - 1,
                       ParquetWriter(context_.store->Create(location, Publish::kUnderNewName))});
}

void DataFiles::Close(Position file) {
  if (kind_ == FileActionKind::kAdd)
    actions_[file->action].statistics = format_.StatisticsJson(std::move(file->statistics));
  const std::int64_t unsent_bytes = std::min(file->writer.size_bytes(), kMaxUnsentBytes);
  while (!HasRoomToClose(unsent_bytes)) AwaitOldestClose();
  closing_bytes_ += unsent_bytes;
  closing_.Push([action = file->action, unsent_bytes, writer = std::move(file->writer)]() mutable {
    writer.Close();
    return ClosedFile{action, writer.size_bytes(), unsent_bytes};
  });
  open_.erase(file);
}

bool DataFiles::HasRoomToClose(std::int64_t unsent_bytes) const {
  return closing_.size() < kMaxClosingFiles ||
         (context_.is_remote() && closing_.size() < kRequestsInFlight &&
          closing_bytes_ + unsent_bytes <= context_.resources.memory_budget_bytes / 8);
}

void DataFiles::AwaitOldestClose() {
  const ClosedFile closed = closing_.Pop(watch_);
  closing_bytes_ -= closed.unsent_bytes;
  actions_[closed.action].size_bytes = closed.size_bytes;
  actions_[closed.action].time_millis = context_.environment->NowMillis();
}

}  // namespace fluvial
