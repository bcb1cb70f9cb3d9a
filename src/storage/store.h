#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "base/error.h"

namespace fluvial {

/// How many requests one operation keeps under way at a remote store, to hide their latency.
inline constexpr int kRequestsInFlight = 32;

struct FileInfo {
  std::string name;  ///< Without its folder.
  std::int64_t size = 0;
  std::int64_t modified_millis = 0;
  /// Differs once another file has taken this name.
  std::string tag;
  /// A symbolic link. Stat describes what it leads to, and ListTree does not follow it.
  bool is_link = false;
};

/// A write failed in a way that leaves open whether it took effect.
class UncertainWrite : public Error {
 public:
  explicit UncertainWrite(const std::string& message)
      : Error(ErrorCode::kStorageFailure, message) {}
};

/// Threads may share it.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  virtual std::int64_t size() const = 0;

  /// Returns the bytes read: fewer than asked for only at the end of the file.
  virtual std::int64_t ReadAt(std::int64_t offset, std::span<char> out) = 0;
};

/// Destroying it before Close() has succeeded leaves no file.
class WritableFile {
 public:
  virtual ~WritableFile() = default;

  virtual void Append(std::string_view bytes) = 0;

  /// Makes the contents durable. For the name, see Store::SyncFolder.
  virtual void Close() = 0;
};

enum class Publish {
  kUnderNewName,  ///< Nobody knows the name yet, so it may be seen half written.
  kAtomically,    ///< It appears whole on Close(), replacing any file of that name.
};

enum class Durability {
  kSynced,
  kUnsynced,  ///< For a file that readers can do without. A power cut may leave it empty.
};

/// Where tables lie. All of a table's I/O passes here. Arguments are locations (base/uri.h);
/// writing creates missing folders. Failures throw Error. Threads may share a store.
class Store {
 public:
  virtual ~Store() = default;

  /// Throws kFileNotFound. `expected_size` may save a request. A remote store makes one, which
  /// brings a small file whole, and the end of a large one whose size is expected.
  virtual std::unique_ptr<ReadableFile> Open(const std::string& file,
                                             std::optional<std::int64_t> expected_size) = 0;

  virtual std::optional<FileInfo> Stat(const std::string& file) = 0;

  /// The files directly in `folder` whose names sort after `start_after`, in that order. Files
  /// that come during the call may be missed in any order. A missing folder is empty.
  virtual std::vector<FileInfo> List(const std::string& folder, std::string_view start_after) = 0;

  /// The files at any depth under `folder`, sorted and named by their paths from it. Files and
  /// folders whose own name `skip` holds for are left out.
  virtual std::vector<FileInfo> ListTree(
      const std::string& folder, const std::function<bool(std::string_view name)>& skip) = 0;

  /// Deletes the files at these paths from `folder`, and the folders below it that this empties. A
  /// missing file is no error. A local store keeps their order; a remote one need not.
  virtual void Delete(const std::string& folder, std::span<const std::string> paths) = 0;

  virtual std::unique_ptr<WritableFile> Create(const std::string& file, Publish publish) = 0;

  /// Makes the file appear whole unless the name is taken, in which case the result is absent.
  /// Of several callers one wins. Throws UncertainWrite if the file may have appeared.
  virtual std::optional<FileInfo> PutIfAbsent(const std::string& file, std::string_view bytes,
                                              Durability durability) = 0;

  /// Creates the folder if it is missing, and makes the names in it durable.
  virtual void SyncFolder(const std::string& folder) = 0;

  /// Undoes the creation of a file: deletes it, and the folders that this store made for it if
  /// they are now empty. A missing file is no error.
  virtual void Discard(const std::string& file) = 0;
};

/// The store of the table at `location`, which also reaches the files that its log names in other
/// buckets. Makes no request. Throws kUnsupportedFeature for a kind of location that has no store,
/// and kInvalidArgument for options that cannot be used.
std::shared_ptr<Store> StoreFor(std::string_view location, std::shared_ptr<Environment> environment,
                                const std::map<std::string, std::string>& options = {});

/// The whole file, in a string with room for `spare_bytes` more. Throws kFileNotFound.
std::string ReadWholeFile(Store& store, const std::string& file,
                          std::optional<std::int64_t> expected_size = std::nullopt,
                          std::size_t spare_bytes = 0);

std::optional<std::string> ReadFileIfPresent(Store& store, const std::string& file);

}  // namespace fluvial
