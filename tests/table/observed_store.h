#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/store.h"

namespace fluvial {

/// Before a path, this makes a location that counts as remote and that ObservedStore finds.
inline constexpr std::string_view kRemoteDisk = "remote://disk";

/// The path behind a location, remote or not.
std::string OnDisk(const std::string& location);

struct Request {
  /// open, stat, list, create, append, close, put, put-unsynced, sync, discard or delete.
  std::string verb;
  std::string location;

  bool Is(std::string_view expected_verb, std::string_view ending = "") const {
    return verb == expected_verb && location.ends_with(ending);
  }
};

/// The local disk or another store, with every request recorded and open to interference.
class ObservedStore final : public Store {
 public:
  using Hook = std::function<void(const Request&)>;

  explicit ObservedStore(std::shared_ptr<Store> disk = StoreFor("/", SystemEnvironment()))
      : disk_(std::move(disk)) {}

  /// What these throw, the request throws: before it has had its effect, or after.
  Hook before;
  Hook after;
  /// Unlike those it runs for several requests at once, and also for a "read" of an open file.
  Hook on_arrival;
  /// A listing leaves out the file of this name.
  std::string hidden_from_listing;

  /// Those since the last call.
  std::vector<Request> TakeRequests();

  std::int64_t bytes_read() const { return bytes_read_; }
  int most_files_open() const { return most_files_open_; }

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> size) override;
  std::optional<FileInfo> Stat(const std::string& file) override;
  std::vector<FileInfo> List(const std::string& folder, std::string_view start_after) override;
  std::vector<FileInfo> ListTree(const std::string& folder,
                                 const std::function<bool(std::string_view)>& skip) override;
  void Delete(const std::string& folder, std::span<const std::string> paths) override;
  std::unique_ptr<WritableFile> Create(const std::string& file, Publish publish) override;
  std::optional<FileInfo> PutIfAbsent(const std::string& file, std::string_view bytes,
                                      Durability durability) override;
  void SyncFolder(const std::string& folder) override;
  void Discard(const std::string& file) override;

 private:
  class Input;
  class Output;

  void Observe(const Request& request, const std::function<void()>& effect);

  std::shared_ptr<Store> disk_;
  std::recursive_mutex mutex_;
  std::vector<Request> requests_;
  std::atomic<std::int64_t> bytes_read_ = 0;
  std::atomic<int> files_open_ = 0;
  int most_files_open_ = 0;
};

/// A hook that fails the requests with this verb whose location has this ending.
ObservedStore::Hook FailRequests(std::string verb, std::string ending);

}  // namespace fluvial
