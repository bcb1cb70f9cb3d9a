#include "log/committer.h"

#include "base/uri.h"

namespace fluvial {
namespace {

constexpr int kMaxUncertainAttempts = 4;
constexpr std::chrono::milliseconds kFirstUncertainPause{20};

class PathCommitter final : public Committer {
 public:
  PathCommitter(std::shared_ptr<Store> store, std::string folder,
                std::shared_ptr<Environment> environment)
      : store_(std::move(store)),
        folder_(std::move(folder)),
        environment_(std::move(environment)) {}

  LogListing List(Version first) override {
    // Whether there is a table at all must not depend on a store's ability to start at a name.
    LogListing listing(store_->List(folder_, first > 0 ? VersionPrefix(first) : ""));
    // A listing that runs beside a writer can miss one new commit and still see the next.
    for (Version version = first; version <= listing.highest_mentioned;) {
      if (listing.commits.contains(version)) {
        ++version;
      } else if (auto missed = store_->Stat(LocationOfCommit(version))) {
        listing.commits.emplace(version, *std::move(missed));
      } else {
        const auto next = listing.commits.upper_bound(version);
        if (next == listing.commits.end()) break;
        version = next->first;
      }
    }
    return listing;
  }

  std::optional<FileInfo> Claim(Version version, std::string_view bytes) override {
    if (version == 0) SyncNewTable(*store_, folder_);
    const std::string location = LocationOfCommit(version);
    bool may_have_landed = false;
    for (int attempt = 1;; ++attempt) {
      try {
        if (auto created = store_->PutIfAbsent(location, bytes, Durability::kSynced))
          return created;
        // A store's client that lost a reply tries again, and is told that our own file is there.
        may_have_landed = true;
        return OursOrNothing(location, bytes);
      } catch (const Error& error) {
        may_have_landed |= dynamic_cast<const UncertainWrite*>(&error) != nullptr;
        if (!may_have_landed) throw;
        if (attempt == kMaxUncertainAttempts) return SettleByReading(version, bytes, error);
        environment_->Sleep(kFirstUncertainPause * (1 << attempt));
      }
    }
  }

 private:
  std::string LocationOfCommit(Version version) const {
    return folder_ + "/" + CommitName(version);
  }

  std::optional<FileInfo> OursOrNothing(const std::string& location, std::string_view bytes) {
    // Reading comes first, so that a lost race costs one request.
    if (!Holds(location, bytes)) return std::nullopt;
    auto found = store_->Stat(location);
    if (!found) throw UncertainWrite(location + " was read, but cannot be found.");
    store_->SyncFolder(folder_);
    return found;
  }

  /// A store that answers no write may still answer a read.
  std::optional<FileInfo> SettleByReading(Version version, std::string_view bytes,
                                          const Error& cause) {
    try {
      return OursOrNothing(LocationOfCommit(version), bytes);
    } catch (const Error&) {
      Fail(ErrorCode::kCommitStateUnknown,
           "version {} may or may not have been committed. Look at the table's history before "
           "writing these rows again; no data file was deleted. The cause: {}",
           version, cause.what());
    }
  }

  bool Holds(const std::string& location, std::string_view bytes) {
    const auto file = store_->Open(location, std::nullopt);
    if (file->size() != std::ssize(bytes)) return false;
    std::string stored(bytes.size(), '\0');
    stored.resize(file->ReadAt(0, stored));
    return stored == bytes;
  }

  std::shared_ptr<Store> store_;
  std::string folder_;
  std::shared_ptr<Environment> environment_;
};

}  // namespace

void SyncNewTable(Store& store, const std::string& log_folder) {
  store.SyncFolder(log_folder);
  const std::string_view table = ParentOf(log_folder);
  for (std::string_view folder = table; !folder.empty(); folder = ParentOf(folder)) {
    try {
      store.SyncFolder(std::string(folder));
    } catch (const Error& error) {
      if (folder == table || error.code() != ErrorCode::kPermissionDenied) throw;
      return;  // One that we may not read is none that we made.
    }
  }
}

std::shared_ptr<Committer> MakePathCommitter(std::shared_ptr<Store> store, std::string log_folder,
                                             std::shared_ptr<Environment> environment) {
  return std::make_shared<PathCommitter>(std::move(store), std::move(log_folder),
                                         std::move(environment));
}

}  // namespace fluvial
