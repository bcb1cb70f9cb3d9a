#include "observed_store.h"

#include <algorithm>
#include <utility>

namespace fluvial {

std::string OnDisk(const std::string& location) {
  if (location == kRemoteDisk) return "/";
  return location.starts_with(kRemoteDisk) ? location.substr(kRemoteDisk.size()) : location;
}

class ObservedStore::Input final : public ReadableFile {
 public:
  Input(ObservedStore& store, std::string location, std::unique_ptr<ReadableFile> file)
      : store_(store), location_(std::move(location)), file_(std::move(file)) {}

  std::int64_t size() const override { return file_->size(); }
  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    if (store_.on_arrival) store_.on_arrival({"read", location_});
    store_.bytes_read_ += std::ssize(out);
    return file_->ReadAt(offset, out);
  }

 private:
  ObservedStore& store_;
  std::string location_;
  std::unique_ptr<ReadableFile> file_;
};

class ObservedStore::Output final : public WritableFile {
 public:
  Output(ObservedStore& store, std::string location, std::unique_ptr<WritableFile> file)
      : store_(store), location_(std::move(location)), file_(std::move(file)) {
    const std::scoped_lock lock(store_.mutex_);
    store_.most_files_open_ = std::max(store_.most_files_open_, ++store_.files_open_);
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() override { --store_.files_open_; }

  void Append(std::string_view bytes) override {
    store_.Observe({"append", location_}, [&] { file_->Append(bytes); });
  }
  void Close() override {
    store_.Observe({"close", location_}, [&] { file_->Close(); });
  }

 private:
  ObservedStore& store_;
  std::string location_;
  std::unique_ptr<WritableFile> file_;
};

void ObservedStore::Observe(const Request& request, const std::function<void()>& effect) {
  if (on_arrival) on_arrival(request);
  const std::scoped_lock lock(mutex_);
  requests_.push_back(request);
  // Copies, since a hook may replace itself.
  if (const Hook hook = before) hook(request);
  effect();
  if (const Hook hook = after) hook(request);
}

std::vector<Request> ObservedStore::TakeRequests() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(requests_, {});
}

std::unique_ptr<ReadableFile> ObservedStore::Open(const std::string& file,
                                                  std::optional<std::int64_t> size) {
  std::unique_ptr<ReadableFile> input;
  Observe({"open", file}, [&] { input = disk_->Open(OnDisk(file), size); });
  return std::make_unique<Input>(*this, file, std::move(input));
}

std::optional<FileInfo> ObservedStore::Stat(const std::string& file) {
  std::optional<FileInfo> info;
  Observe({"stat", file}, [&] { info = disk_->Stat(OnDisk(file)); });
  return info;
}

std::vector<FileInfo> ObservedStore::List(const std::string& folder, std::string_view start_after) {
  std::vector<FileInfo> files;
  Observe({"list", folder + "/" + std::string(start_after)},
          [&] { files = disk_->List(OnDisk(folder), start_after); });
  std::erase_if(files, [this](const FileInfo& file) { return file.name == hidden_from_listing; });
  return files;
}

std::vector<FileInfo> ObservedStore::ListTree(const std::string& folder,
                                              const std::function<bool(std::string_view)>& skip) {
  std::vector<FileInfo> files;
  Observe({"list", folder}, [&] { files = disk_->ListTree(OnDisk(folder), skip); });
  return files;
}

void ObservedStore::Delete(const std::string& folder, std::span<const std::string> paths) {
  for (const std::string& path : paths)
    Observe({"delete", std::format("{}/{}", folder, path)},
            [&] { disk_->Delete(OnDisk(folder), {&path, 1}); });
}

std::unique_ptr<WritableFile> ObservedStore::Create(const std::string& file, Publish publish) {
  std::unique_ptr<WritableFile> output;
  Observe({"create", file}, [&] { output = disk_->Create(OnDisk(file), publish); });
  return std::make_unique<Output>(*this, file, std::move(output));
}

std::optional<FileInfo> ObservedStore::PutIfAbsent(const std::string& file, std::string_view bytes,
                                                   Durability durability) {
  std::optional<FileInfo> info;
  Observe({durability == Durability::kSynced ? "put" : "put-unsynced", file},
          [&] { info = disk_->PutIfAbsent(OnDisk(file), bytes, durability); });
  return info;
}

void ObservedStore::SyncFolder(const std::string& folder) {
  Observe({"sync", folder}, [&] { disk_->SyncFolder(OnDisk(folder)); });
}

void ObservedStore::Discard(const std::string& file) {
  Observe({"discard", file}, [&] { disk_->Discard(OnDisk(file)); });
}

ObservedStore::Hook FailRequests(std::string verb, std::string ending) {
  return [verb = std::move(verb), ending = std::move(ending)](const Request& request) {
    if (request.Is(verb, ending)) throw Error(ErrorCode::kStorageFailure, "the disk failed");
  };
}

}  // namespace fluvial
