#include "data/shared_opens.h"

#include <algorithm>

namespace fluvial {
namespace {

constexpr std::size_t kMaxSharedFiles = 16;

}  // namespace

struct SharedOpens::Entry {
  std::string location;
  std::mutex opening;
  std::shared_ptr<ReadableFile> file;
  /// Kept, or each who waits would sit through the store's retries in turn.
  std::exception_ptr failure;
};

std::shared_ptr<ReadableFile> SharedOpens::Open(Store& store, const std::string& location,
                                                std::optional<std::int64_t> expected_size) {
  const std::shared_ptr<Entry> entry = EntryFor(location);
  const std::scoped_lock lock(entry->opening);
  if (entry->failure) std::rethrow_exception(entry->failure);
  try {
    if (!entry->file) entry->file = store.Open(location, expected_size);
  } catch (const Error&) {
    entry->failure = std::current_exception();
    throw;
  }
  return entry->file;
}

std::shared_ptr<SharedOpens::Entry> SharedOpens::EntryFor(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = std::ranges::find(recent_, location, &Entry::location);
      known != recent_.end()) {
    recent_.splice(recent_.end(), recent_, known);
  } else {
    if (recent_.size() == kMaxSharedFiles) recent_.pop_front();
    recent_.emplace_back(std::make_shared<Entry>())->location = location;
  }
  return recent_.back();
}

}  // namespace fluvial
