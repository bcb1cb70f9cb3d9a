#include <condition_variable>
#include <mutex>

#include "catalog/logs/catalog_log.h"
#include "catalog/served/wire.h"
#include "server/access/table_paths.h"
#include "server/routes/routes.h"
#include "storage/served/served_store.h"

// A table's files, with the log as the catalog holds it.

namespace fluvial::server {
namespace {

constexpr std::string_view kLogPath = "_delta_log/";
/// Of a file that is too large to come whole, its end has Parquet's footer.
constexpr std::int64_t kOpeningEndBytes = 256 << 10;
constexpr std::int64_t kMaxUploadBytes = std::int64_t{16} << 30;
constexpr std::size_t kMaxHeldUploadBytes = 8 << 20;

Response GetLog(Call& call) {
  const catalog::TableRecord& table = call.table();
  const auto log = call.lake()->LogAt(table.location, table.staged_name.has_value());
  const Version first = std::max<Version>(call.OptionalNumber("first").value_or(0), 0);
  Json listing = catalog::ListingToJson(log->List(first));
  const catalog::TableRecord now = log->record().value_or(table);
  listing["name"] = now.name.or_else([&] { return now.staged_name; })
                        .value_or(catalog::Name{"dropped", std::to_string(table.id)})
                        .ToString();
  listing["is_of_catalog"] = now.care == catalog::Care::kEntering || now.lake_version > 0;
  return Reply(listing);
}

std::shared_ptr<Store> StoreWith(Call& call, std::string_view path) {
  const auto log = call.lake()->LogAt(call.table().location, /*is_new=*/false);
  if (path.starts_with(kLogPath) && call.table().holds_log())
    log->LookUp(std::string(path.substr(kLogPath.size())));
  return log->Context().store;
}

Response GetFileInfo(Call& call) {
  const std::string location = LocationInTable(call.table().location, call.Text("path"));
  const auto file = StoreWith(call, call.Text("path"))->Stat(location);
  return Reply({{"file", file ? FileInfoToJson(*file) : Json()}});
}

Response GetFile(Call& call) {
  const std::string location = LocationInTable(call.table().location, call.Text("path"));
  const auto size_hint = call.OptionalNumber("size");
  const auto file =
      StoreWith(call, call.Text("path"))->Open(location, size_hint > 0 ? size_hint : std::nullopt);
  const std::int64_t size = file->size();
  const std::int64_t offset =
      call.OptionalNumber("offset").value_or(size > kBytesOfOpenFile ? size - kOpeningEndBytes : 0);
  const std::int64_t length = call.OptionalNumber("length").value_or(kMaxServedReadBytes);
  if (offset < 0 || length < 0 || length > kMaxServedReadBytes) {
    Fail(ErrorCode::kInvalidArgument, "give an offset from 0, and a length from 0 to {}.",
         kMaxServedReadBytes);
  }
  Response response{.content_type = "application/octet-stream",
                    .headers = {{kFileSizeHeader, std::to_string(size)}}};
  response.body.resize(std::clamp<std::int64_t>(size - offset, 0, length));
  if (!response.body.empty()) response.body.resize(file->ReadAt(offset, response.body));
  return response;
}

Response GetFiles(Call& call) {
  const std::string folder =
      LocationInTable(call.table().location, call.OptionalText("folder").value_or(""));
  const auto store = call.lake()->ByPath(call.table().location).store;
  Json files = Json::array();
  for (const FileInfo& file : call.OptionalText("deep") == "true"
                                  ? store->ListTree(folder, [](std::string_view) { return false; })
                                  : store->List(folder, call.OptionalText("after").value_or(""))) {
    if (!file.is_link) files.push_back(FileInfoToJson(file));
  }
  return Reply({{"files", std::move(files)}});
}

/// Stores have no put-if-absent for a file that comes in pieces, so each name has one upload at a
/// time.
class UploadClaim {
 public:
  explicit UploadClaim(std::string location) : location_(std::move(location)) {
    std::unique_lock lock(All().mutex);
    // The attempt before may still be ending.
    All().released.wait(lock, [this] { return All().locations.insert(location_).second; });
  }
  UploadClaim(const UploadClaim&) = delete;
  UploadClaim& operator=(const UploadClaim&) = delete;
  ~UploadClaim() {
    const std::scoped_lock lock(All().mutex);
    All().locations.erase(location_);
    All().released.notify_all();
  }

 private:
  struct Uploads {
    std::mutex mutex;
    std::condition_variable released;
    std::set<std::string> locations;
  };

  static Uploads& All() {
    static Uploads uploads;
    return uploads;
  }

  std::string location_;
};

Response PutFile(Call& call) {
  const std::string& path = call.Text("path");
  const std::string location = LocationOfDataFile(call.table().location, path);
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  if (!name.ends_with(".parquet") &&
      !(name.starts_with("deletion_vector_") && name.ends_with(".bin")))
    Forbid("{} is neither a Parquet file nor a deletion vector. Upload only those.", Quoted(path));
  const auto require_new = [&](bool is_new) {
    if (is_new) return;
    throw Refusal(
        kConflict, ErrorCode::kPermissionDenied,
        std::format("the table has a file {}, and none is ever replaced. Give a new name.",
                    Quoted(path)));
  };
  const auto store = call.lake()->ByPath(call.table().location).store;
  const UploadClaim claim(location);
  std::string held;
  std::unique_ptr<WritableFile> large;
  call.ReadBody(kMaxUploadBytes, [&](std::string_view piece) {
    held += piece;
    if (held.size() < kMaxHeldUploadBytes) return;
    if (!large) large = store->Create(location, Publish::kAtomically);
    large->Append(held);
    held.clear();
  });
  if (large) {
    large->Append(held);
    require_new(!store->Stat(location));
    large->Close();
  } else {
    require_new(store->PutIfAbsent(location, held, Durability::kSynced).has_value());
  }
  return Reply();
}

}  // namespace

std::vector<Route> FileRoutes() {
  using enum Rule;
  return {
      {"GET", "/tables/{id}/log", kSelect, GetLog},
      {"GET", "/tables/{id}/file", kSelect, GetFile},
      {"PUT", "/tables/{id}/file", kModify, PutFile},
      {"GET", "/tables/{id}/file-info", kSelect, GetFileInfo},
      {"GET", "/tables/{id}/files", kSelect, GetFiles},
  };
}

}  // namespace fluvial::server
