#include "log/new_files.h"

#include <set>

#include "base/uri.h"
#include "base/work_queue.h"

namespace fluvial {
namespace {

/// Syncs wait for the disk, not for a core, and those that wait together share one flush.
constexpr int kMaxSyncThreads = 16;
constexpr int kFoldersPerThread = 4;

template <typename Function>
void IgnoringFailure(const Function& work) {
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no reader sees what is left.
  }
}

}  // namespace

NewFiles::~NewFiles() {
  if (getpid() != owner_) return;
  const bool is_remote = !locations_.empty() && IsRemote(locations_[0]);
  IgnoringFailure([&] {
    ParallelFor(locations_.size(), is_remote ? kRequestsInFlight : 1,
                [&](std::size_t i) { IgnoringFailure([&] { store_->Discard(locations_[i]); }); });
  });
}

void NewFiles::Take(NewFiles other) {
  locations_.append_range(std::exchange(other.locations_, {}));
}

void NewFiles::Sync(const TableContext& context) const {
  // A folder that was there already may be another writer's, made just now and not yet synced.
  std::set<std::string_view> unique;
  for (const std::string& location : locations_) {
    std::string_view folder = ParentOf(location);
    while (folder.size() >= context.location.size() && unique.insert(folder).second)
      folder = ParentOf(folder);
  }
  const std::vector<std::string> folders(unique.begin(), unique.end());
  const int threads =
      std::clamp(static_cast<int>(folders.size() / kFoldersPerThread), 1, kMaxSyncThreads);
  ParallelFor(folders.size(), threads, [&](std::size_t i) { store_->SyncFolder(folders[i]); });
}

void NewFiles::Release(const std::function<bool(const std::string&)>& keep) {
  std::erase_if(locations_, keep);
}

}  // namespace fluvial
