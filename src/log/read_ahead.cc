#include "log/read_ahead.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/work_queue.h"
#include "storage/forwarding_store.h"

namespace fluvial {
namespace {

class BorrowedFile final : public ReadableFile {
 public:
  explicit BorrowedFile(std::shared_ptr<ReadableFile> file) : file_(std::move(file)) {}

  std::int64_t size() const override { return file_->size(); }
  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    return file_->ReadAt(offset, out);
  }

 private:
  std::shared_ptr<ReadableFile> file_;
};

/// A remote store brings a small file whole when it is opened, so opening is all that is needed.
class ReadAheadStore final : public ForwardingStore {
 public:
  ReadAheadStore(const TableContext& context, const std::vector<FileInfo>& files, int first_batch)
      : ForwardingStore(context.store),
        batch_bytes_(context.resources.memory_budget_bytes / 4),
        batch_files_(static_cast<std::size_t>(first_batch)) {
    for (const FileInfo& file : files) {
      places_.emplace(context.LogFile(file.name), entries_.size());
      entries_.push_back({context.LogFile(file.name), file.size});
    }
  }

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> expected_size) override {
    if (const auto place = places_.find(file); place != places_.end()) {
      const std::scoped_lock lock(mutex_);
      if (place->second >= batch_end_) OpenBatchFrom(place->second);
      const Entry& entry = entries_[place->second];
      if (entry.failure) std::rethrow_exception(entry.failure);
      if (entry.file) return std::make_unique<BorrowedFile>(entry.file);
    }
    return ForwardingStore::Open(file, expected_size);
  }

 private:
  struct Entry {
    std::string location;
    std::int64_t size;
    std::shared_ptr<ReadableFile> file;
    std::exception_ptr failure;
  };

  void OpenBatchFrom(std::size_t first) {
    // The last batch stays for a while, since other threads may not have come to its end.
    for (; kept_from_ < batch_start_; ++kept_from_) entries_[kept_from_].file = nullptr;
    std::size_t end = first;
    for (std::int64_t bytes = 0;
         end < entries_.size() && end - first < batch_files_ && bytes <= batch_bytes_; ++end)
      bytes += std::min(entries_[end].size, kBytesOfOpenFile);
    ParallelFor(end - first, kRequestsInFlight, [&](std::size_t i) {
      Entry& entry = entries_[first + i];
      try {
        entry.file = ForwardingStore::Open(entry.location, entry.size);
      } catch (const Error&) {
        entry.failure = std::current_exception();
      }
    });
    batch_start_ = first;
    batch_end_ = end;
    batch_files_ = std::min<std::size_t>(batch_files_ * 4, kRequestsInFlight);
  }

  std::unordered_map<std::string, std::size_t> places_;
  std::int64_t batch_bytes_;

  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::size_t batch_files_;
  std::size_t kept_from_ = 0;
  std::size_t batch_start_ = 0;
  std::size_t batch_end_ = 0;
};

}  // namespace

TableContext ReadingAhead(TableContext context, const std::vector<FileInfo>& log_files,
                          int first_batch) {
  if (context.is_remote())
    context.store = std::make_shared<ReadAheadStore>(context, log_files, first_batch);
  return context;
}

std::vector<FileInfo> CommitFilesOf(const LogListing& listing, Version first, Version last) {
  std::vector<FileInfo> files;
  for (auto each = listing.commits.lower_bound(first);
       each != listing.commits.end() && each->first <= last; ++each)
    files.push_back(each->second);
  return files;
}

}  // namespace fluvial
