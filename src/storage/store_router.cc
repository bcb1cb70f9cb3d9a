#include "storage/store_router.h"

#include <algorithm>

#include "base/text.h"
#include "base/uri.h"
#include "storage/azure/azure_container.h"
#include "storage/hdfs/hdfs_store.h"
#include "storage/local_store.h"
#include "storage/object/object_store.h"
#include "storage/process_lock.h"
#include "storage/s3/s3_bucket.h"
#include "storage/served/served_store.h"
#include "storage/store.h"

namespace fluvial {
namespace {

enum class StoreKind { kLocal, kS3, kAzure, kHdfs };

StoreKind KindOfStore(std::string_view location) {
  if (!IsRemote(location)) return StoreKind::kLocal;
  const std::string scheme = FoldCase(SchemeOf(location));
  const auto is_among = [&](std::initializer_list<std::string_view> schemes) {
    return std::ranges::contains(schemes, scheme);
  };
  if (is_among({"s3", "s3a"})) return StoreKind::kS3;
  if (is_among({"az", "azure", "abfs", "abfss", "wasb", "wasbs"})) return StoreKind::kAzure;
  if (is_among({"hdfs", "webhdfs", "swebhdfs"})) return StoreKind::kHdfs;
  Fail(ErrorCode::kUnsupportedFeature,
       "cannot reach a {}:// location. Give a path, or a URI that starts with s3://, az://, "
       "abfss://, wasbs://, hdfs:// or webhdfs://.{}",
       scheme,
       is_among({"http", "https"})
           ? " Open a server's table by its name, with the server as the catalog."
           : "");
}

/// "s3://bucket". Empty for a path.
std::string RootOfStore(std::string_view location) {
  if (!IsRemote(location)) return {};
  const UriParts parts = SplitUri(location);
  return std::format("{}://{}", FoldCase(parts.scheme), parts.authority);
}

/// Sends each call to the store that its location lies in. A shallow clone's log names the files of
/// another table, which may lie in another bucket.
class StoreRouter final : public Store {
 public:
  StoreRouter(std::string_view table, std::shared_ptr<Environment> environment,
              std::map<std::string, std::string> options)
      : table_(table),
        home_root_(RootOfStore(table)),
        environment_(std::move(environment)),
        options_(std::move(options)),
        home_(Connect(table)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> expected_size) override {
    return At(file).Open(file, expected_size);
  }
  std::optional<FileInfo> Stat(const std::string& file) override { return At(file).Stat(file); }
  std::vector<FileInfo> List(const std::string& folder, std::string_view start_after) override {
    return At(folder).List(folder, start_after);
  }
  std::vector<FileInfo> ListTree(const std::string& folder,
                                 const std::function<bool(std::string_view)>& skip) override {
    return At(folder).ListTree(folder, skip);
  }
  void Delete(const std::string& folder, std::span<const std::string> paths) override {
    At(folder).Delete(folder, paths);
  }
  std::unique_ptr<WritableFile> Create(const std::string& file, Publish publish) override {
    return At(file).Create(file, publish);
  }
  std::optional<FileInfo> PutIfAbsent(const std::string& file, std::string_view bytes,
                                      Durability durability) override {
    return At(file).PutIfAbsent(file, bytes, durability);
  }
  void SyncFolder(const std::string& folder) override { At(folder).SyncFolder(folder); }
  void Discard(const std::string& file) override { At(file).Discard(file); }

 private:
  Store& At(std::string_view location) {
    const std::string root = RootOfStore(location);
    if (root == home_root_) return *home_;
    if (const auto lock = LockProcessState(); others_.contains(root)) return *others_.at(root);
    RequireReachable(table_, location);
    std::shared_ptr<Store> store = Connect(location);
    const auto lock = LockProcessState();
    return *others_.try_emplace(root, store).first->second;
  }

  std::shared_ptr<Store> Connect(std::string_view location) const {
    const std::string root = RootOfStore(location);
    switch (KindOfStore(location)) {
      case StoreKind::kS3:
        return MakeObjectStore(MakeS3Bucket(root, StorageSettings(options_, "aws_"), environment_));
      case StoreKind::kAzure:
        return MakeObjectStore(
            MakeAzureContainer(root, StorageSettings(options_, "azure_"), environment_));
      case StoreKind::kHdfs:
        return MakeHdfsStore(location, StorageSettings(options_, "hdfs_"), environment_);
      case StoreKind::kLocal:
        break;
    }
    // Only for its check of the keys.
    if (!options_.empty()) std::ignore = StorageSettings(options_);
    return MakeLocalStore(environment_);
  }

  std::string table_;
  std::string home_root_;
  std::shared_ptr<Environment> environment_;
  std::map<std::string, std::string> options_;
  std::shared_ptr<Store> home_;
  std::map<std::string, std::shared_ptr<Store>> others_;
};

}  // namespace

void RequireReachable(std::string_view table, std::string_view file) {
  const StoreKind home = KindOfStore(table);
  if (home == StoreKind::kLocal) return;
  const auto host_of = [](std::string_view location) {
    const std::string_view authority = SplitUri(location).authority;
    return FoldCase(authority.substr(0, authority.rfind(':')));
  };
  // Whoever can write a log must not get at its readers' disks, nor have their Hadoop tokens sent
  // to another host.
  if (KindOfStore(file) == home && (home != StoreKind::kHdfs || host_of(file) == host_of(table)))
    return;
  Fail(
      ErrorCode::kUnsupportedFeature,
      "the table {} cannot use {}, which lies in another store. Copy the rows into the table's own "
      "store.",
      table, Quoted(file));
}

std::shared_ptr<Store> StoreFor(std::string_view location, std::shared_ptr<Environment> environment,
                                const std::map<std::string, std::string>& options) {
  // Never by the environment's token, which would go to whichever host a path or a log names.
  if (IsServerUrl(location) && StorageSettings(options).Given(Setting::kCatalogToken))
    return MakeServedStore(location, options, environment);
  return std::make_shared<StoreRouter>(location, std::move(environment), options);
}

}  // namespace fluvial
