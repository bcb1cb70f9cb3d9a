#include "memory_store.h"

#include <algorithm>

namespace fluvial {
namespace {

/// The root is the empty text.
std::string FolderOf(std::string_view location) {
  return std::string(location.substr(0, location.rfind('/')));
}

std::string_view OwnNameOf(std::string_view location) {
  return location.substr(location.rfind('/') + 1);
}

}  // namespace

class MemoryStore::Input final : public ReadableFile {
 public:
  explicit Input(NodePtr node) : node_(std::move(node)), bytes_(node_->bytes.value()) {}

  std::int64_t size() const override { return std::ssize(bytes_); }
  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    if (offset < 0) Fail(ErrorCode::kStorageFailure, "a read starts before its file");
    return static_cast<std::int64_t>(bytes_.copy(out.data(), out.size(), std::min(offset, size())));
  }

 private:
  NodePtr node_;
  std::string_view bytes_;
};

class MemoryStore::Output final : public WritableFile {
 public:
  Output(MemoryStore& store, std::string file) : store_(store), file_(std::move(file)) {}

  void Append(std::string_view bytes) override { bytes_ += bytes; }
  void Close() override {
    const std::scoped_lock lock(store_.mutex_);
    store_.Write(file_, std::move(bytes_), Durability::kSynced);
  }

 private:
  MemoryStore& store_;
  std::string file_;
  std::string bytes_;
};

std::shared_ptr<MemoryStore> MemoryStore::Copy() const {
  const std::scoped_lock lock(mutex_);
  auto copy = std::make_shared<MemoryStore>(clock_);
  copy->disk_ = disk_;
  return copy;
}

void MemoryStore::CutPower(const std::function<std::size_t(std::size_t)>& kept) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [folder, changes] : std::exchange(disk_.unsynced, {})) {
    const std::size_t first_lost = kept(changes.size());
    for (std::size_t i = changes.size(); i-- > first_lost;)
      Assign(changes[i].location, changes[i].before);
  }
  // A folder sorts before what is in it.
  for (const auto& [location, node] : std::map(disk_.nodes)) {
    if (const std::string folder = FolderOf(location); !folder.empty() && !Find(folder)) {
      Assign(location, nullptr);
    } else if (!node->is_synced) {
      Assign(location, std::make_shared<Node>(Node{"", node->modified_millis, node->serial}));
    }
  }
}

std::map<std::string, std::string> MemoryStore::Contents() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::string> files;
  for (const auto& [location, node] : disk_.nodes) {
    if (node->bytes) files[location] = node->bytes.value();
  }
  return files;
}

void MemoryStore::Tamper(const std::string& file, std::optional<std::string> bytes) {
  const std::scoped_lock lock(mutex_);
  const NodePtr old = disk_.nodes.at(file);
  Assign(file,
         bytes ? std::make_shared<Node>(Node{std::move(bytes), old->modified_millis, old->serial})
               : nullptr);
}

std::unique_ptr<ReadableFile> MemoryStore::Open(const std::string& file,
                                                std::optional<std::int64_t> /*size*/) {
  const std::scoped_lock lock(mutex_);
  const NodePtr node = Find(file);
  if (!node || !node->bytes)
    Fail(ErrorCode::kFileNotFound, "cannot open {}: there is no such file.", file);
  return std::make_unique<Input>(node);
}

std::optional<FileInfo> MemoryStore::Stat(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  const NodePtr node = Find(file);
  return node ? std::optional(InfoOf(OwnNameOf(file), *node)) : std::nullopt;
}

std::vector<FileInfo> MemoryStore::List(const std::string& folder, std::string_view start_after) {
  std::vector<FileInfo> files = ListTree(folder, [](std::string_view) { return false; });
  std::erase_if(files, [&](const FileInfo& file) {
    return file.name <= start_after || file.name.contains('/');
  });
  return files;
}

std::vector<FileInfo> MemoryStore::ListTree(const std::string& folder,
                                            const std::function<bool(std::string_view)>& skip) {
  const std::scoped_lock lock(mutex_);
  const std::string prefix = folder + "/";
  const auto is_skipped = [&](std::string_view path) {
    for (; path.contains('/'); path = path.substr(0, path.rfind('/'))) {
      if (skip(OwnNameOf(path))) return true;
    }
    return skip(path);
  };
  std::vector<FileInfo> files;
  for (auto each = disk_.nodes.lower_bound(prefix);
       each != disk_.nodes.end() && each->first.starts_with(prefix); ++each) {
    const std::string_view path = std::string_view(each->first).substr(prefix.size());
    if (each->second->bytes && !is_skipped(path)) files.push_back(InfoOf(path, *each->second));
  }
  return files;
}

void MemoryStore::Delete(const std::string& folder, std::span<const std::string> paths) {
  for (const std::string& path : paths) Discard(std::format("{}/{}", folder, path));
}

std::unique_ptr<WritableFile> MemoryStore::Create(const std::string& file, Publish /*publish*/) {
  return std::make_unique<Output>(*this, file);
}

std::optional<FileInfo> MemoryStore::PutIfAbsent(const std::string& file, std::string_view bytes,
                                                 Durability durability) {
  const std::scoped_lock lock(mutex_);
  const bool syncs =
      !std::exchange(skips_next_put_sync, false) && durability == Durability::kSynced;
  if (Find(file)) return std::nullopt;
  FileInfo info = Write(file, std::string(bytes), durability);
  if (syncs) disk_.unsynced.erase(FolderOf(file));
  return info;
}

void MemoryStore::SyncFolder(const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  const std::string plain = folder == "/" ? "" : folder;
  MakeFolders(plain);
  if (!ignores_folder_syncs) disk_.unsynced.erase(plain);
}

void MemoryStore::Discard(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  if (Find(file)) Rename(file, nullptr);
}

MemoryStore::NodePtr MemoryStore::Find(const std::string& location) const {
  const auto found = disk_.nodes.find(location);
  return found == disk_.nodes.end() ? nullptr : found->second;
}

void MemoryStore::Assign(const std::string& location, const NodePtr& node) {
  if (node) {
    disk_.nodes[location] = node;
  } else {
    disk_.nodes.erase(location);
  }
}

void MemoryStore::Rename(const std::string& location, const NodePtr& node) {
  disk_.unsynced[FolderOf(location)].push_back({location, Find(location)});
  Assign(location, node);
}

void MemoryStore::MakeFolders(const std::string& folder) {
  if (folder.empty() || Find(folder)) return;
  MakeFolders(FolderOf(folder));
  Rename(folder, std::make_shared<Node>());
}

FileInfo MemoryStore::Write(const std::string& file, std::string bytes, Durability durability) {
  MakeFolders(FolderOf(file));
  const auto node =
      std::make_shared<Node>(Node{std::move(bytes), clock_->NowMillis(), ++disk_.last_serial,
                                  durability == Durability::kSynced});
  Rename(file, node);
  return InfoOf(OwnNameOf(file), *node);
}

FileInfo MemoryStore::InfoOf(std::string_view name, const Node& node) {
  return {std::string(name), node.bytes ? std::ssize(*node.bytes) : 0, node.modified_millis,
          std::to_string(node.serial)};
}

}  // namespace fluvial
