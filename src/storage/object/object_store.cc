#include "storage/object/object_store.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/text.h"
#include "base/uri.h"
#include "base/work_queue.h"
#include "storage/object/object_input.h"
#include "storage/object/object_output.h"

namespace fluvial {
namespace {

/// Of S3 in bytes, and of Azure in characters.
constexpr std::size_t kMaxKeyBytes = 1024;

/// Dots mean what they do in a path, as in Hadoop. So no server can take them to leave the bucket.
std::string KeyOf(std::string_view location) {
  std::string key = "/" + std::string(SplitUri(location).path);
  if (key.contains("//") || key.contains("/.")) key = std::filesystem::path(key).lexically_normal();
  key.erase(0, key.find_first_not_of('/'));
  if (key.contains('\0') || !IsValidUtf8(key))
    Fail(ErrorCode::kFileNotFound, "no object can have the name {}.", Quoted(location));
  if (key.size() > kMaxKeyBytes) {
    Fail(
        ErrorCode::kLimitExceeded,
        "the name {} has more than the {} bytes that a store takes. Use a shorter path, or shorter "
        "partition values.",
        Quoted(location), kMaxKeyBytes);
  }
  return key;
}

/// Without a key, a request would be one for the bucket itself.
std::string KeyOfFile(std::string_view location) {
  std::string key = KeyOf(location);
  if (key.empty() || key.ends_with('/'))
    Fail(ErrorCode::kFileNotFound, "{} is a folder. Name a file.", Quoted(location));
  return key;
}

std::string PrefixOf(std::string_view folder) {
  const std::string key = KeyOf(folder);
  return key.empty() || key.ends_with('/') ? key : key + "/";
}

/// `files` is sorted. WASB marks a folder by an empty blob of its name.
void DropFolderMarkers(std::vector<FileInfo>& files) {
  std::vector<FileInfo> kept;
  kept.reserve(files.size());
  for (auto file = files.begin(); file != files.end(); ++file) {
    if (file->size == 0) {
      const std::string folder = file->name + "/";
      const auto next = std::ranges::lower_bound(file, files.end(), folder, {}, &FileInfo::name);
      if (next != files.end() && next->name.starts_with(folder)) continue;
    }
    kept.push_back(std::move(*file));
  }
  files = std::move(kept);
}

class ObjectStore final : public Store {
 public:
  explicit ObjectStore(std::shared_ptr<Bucket> bucket)
      : bucket_(std::move(bucket)), writers_(std::make_shared<ObjectWriters>(bucket_)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> expected_size) override {
    return OpenObject(bucket_, KeyOfFile(file), expected_size);
  }

  std::optional<FileInfo> Stat(const std::string& file) override {
    const std::string key = KeyOf(file);
    return key.empty() ? std::nullopt : bucket_->Head(key);
  }

  std::vector<FileInfo> List(const std::string& folder, std::string_view start_after) override {
    ObjectQuery query{.prefix = PrefixOf(folder)};
    if (!start_after.empty()) query.start_after = query.prefix + std::string(start_after);
    return ListAll(
        query, [&](std::string_view name) { return name > start_after && !name.contains('/'); });
  }

  std::vector<FileInfo> ListTree(const std::string& folder,
                                 const std::function<bool(std::string_view)>& skip) override {
    std::vector<FileInfo> files =
        ListAll({.prefix = PrefixOf(folder), .is_deep = true}, [&](std::string_view path) {
          return std::ranges::none_of(std::views::split(path, '/'), [&](const auto& part) {
            // No location leads to such a key, and its usual form may be another file's.
            const std::string_view name(part);
            return name.empty() || name == "." || name == ".." || skip(name);
          });
        });
    DropFolderMarkers(files);
    return files;
  }

  void Delete(const std::string& folder, std::span<const std::string> paths) override {
    for (const auto batch : paths | std::views::chunk(bucket_->max_batch_deletes())) {
      std::vector<std::string> keys;
      for (const std::string& path : batch)
        keys.push_back(KeyOfFile(std::format("{}/{}", folder, path)));
      if (keys.size() > 1) keys = bucket_->DeleteBatch(keys);
      // One by one there are retries, and a failure says why.
      ParallelFor(keys.size(), kRequestsInFlight,
                  [&](std::size_t index) { bucket_->Delete(keys[index]); });
    }
  }

  std::unique_ptr<WritableFile> Create(const std::string& file, Publish publish) override {
    bucket_->RequireWritable();
    return CreateObject(writers_, KeyOfFile(file), publish);
  }

  std::optional<FileInfo> PutIfAbsent(const std::string& file, std::string_view bytes,
                                      Durability) override {
    const std::string key = KeyOfFile(file);
    bucket_->RequireWritable();
    writers_->proof.Require(key);
    return bucket_->PutIfAbsent(key, bytes);
  }

  void SyncFolder(const std::string&) override {}

  void Discard(const std::string& file) override { bucket_->Delete(KeyOfFile(file)); }

 private:
  /// The objects whose paths from the prefix `keep` holds for, by those paths.
  std::vector<FileInfo> ListAll(ObjectQuery query,
                                const std::function<bool(std::string_view)>& keep) {
    std::vector<FileInfo> files;
    do {
      ObjectPage page = bucket_->ListPage(query);
      for (FileInfo& object : page.objects) {
        if (!object.name.starts_with(query.prefix)) continue;
        object.name.erase(0, query.prefix.size());
        if (!object.name.empty() && keep(object.name)) files.push_back(std::move(object));
      }
      if (!page.next_token.empty() && page.next_token == query.page_token) {
        Fail(ErrorCode::kStorageFailure,
             "cannot list {}: the store sends the same page again and again. Check any proxy.",
             bucket_->LocationOfKey(query.prefix));
      }
      query.page_token = std::move(page.next_token);
    } while (!query.page_token.empty());
    // An account with a hierarchical namespace puts a slash before every other character.
    std::ranges::sort(files, {}, &FileInfo::name);
    return files;
  }

  std::shared_ptr<Bucket> bucket_;
  std::shared_ptr<ObjectWriters> writers_;
};

}  // namespace

std::shared_ptr<Store> MakeObjectStore(std::shared_ptr<Bucket> bucket) {
  return std::make_shared<ObjectStore>(std::move(bucket));
}

}  // namespace fluvial
