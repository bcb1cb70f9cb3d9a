#include "storage/served/served_store.h"

#include <sys/mman.h>

#include <algorithm>
#include <ranges>

#include "base/file_descriptor.h"
#include "base/text.h"

namespace fluvial {
namespace {

/// A larger upload waits in a temporary file, from which it can be sent again.
constexpr std::size_t kMaxUploadInMemory = 8 << 20;
constexpr int kHttpConflict = 409;

struct ServedFile {
  HttpResponse Get(std::map<std::string, std::string> query, std::span<char> sink = {}) const {
    query["path"] = path;
    return client->Send({.route = route + "/file", .query = std::move(query), .sink = sink});
  }

  std::optional<FileInfo> Stat() const {
    const auto file =
        client->JsonOf(client->Send({.route = route + "/file-info", .query = {{"path", path}}}))
            .at("file");
    return file.is_null() ? std::nullopt : std::optional(FileInfoOfJson(file));
  }

  std::int64_t SizeIn(const HttpResponse& response) const {
    const auto size = ParseNumber<std::int64_t>(response.Header(kFileSizeHeader));
    if (!size || *size < std::ssize(response.body)) client->FailAs(response);
    return *size;
  }

  std::shared_ptr<ServerClient> client;
  std::string route;
  std::string path;
};

class ServedInput final : public ReadableFile {
 public:
  ServedInput(ServedFile file, std::optional<std::int64_t> expected_size) : file_(std::move(file)) {
    HttpResponse response =
        expected_size ? file_.Get({{"size", std::to_string(*expected_size)}}) : file_.Get({});
    size_ = file_.SizeIn(response);
    end_ = std::move(response.body);
  }

  std::int64_t size() const override { return size_; }

  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    const std::int64_t end_offset = size_ - std::ssize(end_);
    const std::int64_t count = std::clamp<std::int64_t>(size_ - offset, 0, std::ssize(out));
    for (out = out.first(count); !out.empty() && offset < end_offset;) {
      const std::int64_t length =
          std::min({std::ssize(out), end_offset - offset, kMaxServedReadBytes});
      const HttpResponse response = file_.Get({{"size", std::to_string(size_)},
                                               {"offset", std::to_string(offset)},
                                               {"length", std::to_string(length)}},
                                              out.first(length));
      if (file_.SizeIn(response) != size_ || response.sunk_bytes != length)
        Fail(ErrorCode::kFileNotFound, "{} was replaced while it was read. Try again.",
             Quoted(file_.path));
      offset += length;
      out = out.subspan(length);
    }
    if (!out.empty()) end_.copy(out.data(), out.size(), offset - end_offset);
    return count;
  }

 private:
  ServedFile file_;
  std::int64_t size_;
  /// The last bytes, which for a small file are all.
  std::string end_;
};

class ServedOutput final : public WritableFile {
 public:
  explicit ServedOutput(ServedFile file) : file_(std::move(file)) {}

  void Append(std::string_view bytes) override {
    size_ += bytes.size();
    if (!spool_ && size_ > kMaxUploadInMemory)
      spool_.emplace(FileDescriptor::Temporary()).WriteAll(std::exchange(held_, {}));
    if (spool_) {
      spool_->WriteAll(bytes);
    } else {
      held_ += bytes;
    }
  }

  void Close() override {
    if (!spool_) {
      Upload(held_);
      return;
    }
    void* mapped = mmap(nullptr, size_, PROT_READ, MAP_SHARED, spool_->get(), 0);
    if (mapped == MAP_FAILED) FailWithErrno(errno, "read", spool_->path());
    const auto unmap = [this](void* start) { munmap(start, size_); };
    const std::unique_ptr<void, decltype(unmap)> mapping(mapped, unmap);
    Upload({static_cast<const char*>(mapped), size_});
  }

 private:
  void Upload(std::string_view bytes) const {
    const HttpResponse response = file_.client->Send({.method = "PUT",
                                                      .route = file_.route + "/file",
                                                      .query = {{"path", file_.path}},
                                                      .body = bytes,
                                                      .is_slow = spool_.has_value()},
                                                     kHttpConflict);
    if (response.ok()) return;
    // Nobody else knows the name, and a file appears whole.
    const auto earlier = response.is_repeat ? file_.Stat() : std::nullopt;
    if (!earlier || earlier->size != std::ssize(bytes)) file_.client->FailAs(response);
  }

  ServedFile file_;
  std::size_t size_ = 0;
  std::string held_;
  std::optional<FileDescriptor> spool_;
};

class ServedStore final : public Store {
 public:
  ServedStore(std::shared_ptr<ServerClient> client, std::string location)
      : client_(std::move(client)),
        route_(RouteOfServedTable(location)),
        location_(std::move(location)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> expected_size) override {
    return std::make_unique<ServedInput>(FileAt(file), expected_size);
  }

  std::optional<FileInfo> Stat(const std::string& file) override { return FileAt(file).Stat(); }

  std::vector<FileInfo> List(const std::string& folder, std::string_view start_after) override {
    return Listed({{"folder", FileAt(folder).path}, {"after", std::string(start_after)}});
  }

  std::vector<FileInfo> ListTree(const std::string& folder,
                                 const std::function<bool(std::string_view)>& skip) override {
    std::vector<FileInfo> files = Listed({{"folder", FileAt(folder).path}, {"deep", "true"}});
    std::erase_if(files, [&](const FileInfo& file) {
      return std::ranges::any_of(std::views::split(file.name, '/'),
                                 [&](const auto& name) { return skip(std::string_view(name)); });
    });
    return files;
  }

  void Delete(const std::string& folder, std::span<const std::string> /*paths*/) override {
    FailAsServers(folder);
  }

  std::unique_ptr<WritableFile> Create(const std::string& file, Publish publish) override {
    if (publish == Publish::kAtomically) FailAsServers(file);
    return std::make_unique<ServedOutput>(FileAt(file));
  }

  std::optional<FileInfo> PutIfAbsent(const std::string& file, std::string_view /*bytes*/,
                                      Durability /*durability*/) override {
    FailAsServers(file);
  }

  void SyncFolder(const std::string& /*folder*/) override {}
  void Discard(const std::string& /*file*/) override {}

 private:
  ServedFile FileAt(const std::string& file) const {
    if (file == location_) return {client_, route_, ""};
    if (file.starts_with(location_ + "/"))
      return {client_, route_, file.substr(location_.size() + 1)};
    Fail(ErrorCode::kUnsupportedFeature,
         "the table {} names {}, and a server serves only the files that a log names by their "
         "paths from its own folder. Have an administrator rewrite the table.",
         location_, Quoted(file));
  }

  std::vector<FileInfo> Listed(std::map<std::string, std::string> query) const {
    const auto answer = client_->JsonOf(
        client_->Send({.route = route_ + "/files", .query = std::move(query), .is_slow = true}));
    return answer.at("files") | std::views::transform(FileInfoOfJson) |
           std::ranges::to<std::vector>();
  }

  [[noreturn]] static void FailAsServers(const std::string& file) {
    Fail(ErrorCode::kPermissionDenied,
         "only the server may change {}. Open the table by its name in the catalog.", file);
  }

  std::shared_ptr<ServerClient> client_;
  std::string route_;
  std::string location_;
};

}  // namespace

std::string ServedLocation(std::string_view url, std::int64_t table_id) {
  return std::format("{}/tables/{}", url, table_id);
}

std::int64_t ServedTableId(std::string_view location) {
  const std::size_t start = location.rfind('/') + 1;
  const auto id = ParseNumber<std::int64_t>(location.substr(start));
  if (id && location.ends_with(ServedLocation("", *id))) return *id;
  Fail(ErrorCode::kInvalidArgument,
       "{} is no table. Give a server's address as the catalog, and the table's name.",
       Quoted(location));
}

std::string RouteOfServedTable(std::string_view location) {
  return ServedLocation("", ServedTableId(location));
}

std::shared_ptr<Store> MakeServedStore(std::shared_ptr<ServerClient> client, std::string location) {
  return std::make_shared<ServedStore>(std::move(client), std::move(location));
}

std::shared_ptr<Store> MakeServedStore(std::string_view location,
                                       const std::map<std::string, std::string>& options,
                                       const std::shared_ptr<Environment>& environment) {
  const std::string_view url =
      location.substr(0, location.size() - RouteOfServedTable(location).size());
  return MakeServedStore(std::make_shared<ServerClient>(url, options, environment),
                         std::string(location));
}

}  // namespace fluvial
