#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "storage/store.h"

namespace fluvial {

/// A disk in memory that knows what has been synced, and so what a power cut would leave.
///
/// As on a journalling file system, the unsynced changes to the names in one folder survive up to
/// some point, and those of different folders are independent.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(std::shared_ptr<Environment> clock) : clock_(std::move(clock)) {}

  /// It then acts as if Fluvial never called SyncFolder.
  bool ignores_folder_syncs = false;
  /// The next PutIfAbsent ends as if the sync of its folder had failed.
  bool skips_next_put_sync = false;

  std::shared_ptr<MemoryStore> Copy() const;

  /// `kept` says how many of a folder's unsynced changes survive, given their number.
  void CutPower(const std::function<std::size_t(std::size_t)>& kept);

  /// All files, by location.
  std::map<std::string, std::string> Contents() const;

  /// Changes a file behind the table's back. Without bytes, it is deleted.
  void Tamper(const std::string& file, std::optional<std::string> bytes);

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

  /// A folder has no bytes.
  struct Node {
    std::optional<std::string> bytes;
    std::int64_t modified_millis = 0;
    std::int64_t serial = 0;
    bool is_synced = true;
  };
  using NodePtr = std::shared_ptr<const Node>;

  struct NameChange {
    std::string location;
    /// Null if there was nothing of that name.
    NodePtr before;
  };

  struct Disk {
    std::map<std::string, NodePtr> nodes;
    /// By folder, oldest first.
    std::map<std::string, std::vector<NameChange>> unsynced;
    std::int64_t last_serial = 0;
  };

  // These need the lock.
  NodePtr Find(const std::string& location) const;
  void Assign(const std::string& location, const NodePtr& node);
  void Rename(const std::string& location, const NodePtr& node);
  void MakeFolders(const std::string& folder);
  FileInfo Write(const std::string& file, std::string bytes, Durability durability);
  static FileInfo InfoOf(std::string_view name, const Node& node);

  std::shared_ptr<Environment> clock_;
  mutable std::mutex mutex_;
  Disk disk_;
};

}  // namespace fluvial
