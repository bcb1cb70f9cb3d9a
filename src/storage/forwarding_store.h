#pragma once

#include <memory>
#include <utility>

#include "storage/store.h"

namespace fluvial {

/// A base for stores that change only some of what another does.
class ForwardingStore : public Store {
 public:
  explicit ForwardingStore(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> expected_size) override {
    return store_->Open(file, expected_size);
  }
  std::optional<FileInfo> Stat(const std::string& file) override { return store_->Stat(file); }
  std::vector<FileInfo> List(const std::string& folder, std::string_view start_after) override {
    return store_->List(folder, start_after);
  }
  std::vector<FileInfo> ListTree(const std::string& folder,
                                 const std::function<bool(std::string_view)>& skip) override {
    return store_->ListTree(folder, skip);
  }
  void Delete(const std::string& folder, std::span<const std::string> paths) override {
    store_->Delete(folder, paths);
  }
  std::unique_ptr<WritableFile> Create(const std::string& file, Publish publish) override {
    return store_->Create(file, publish);
  }
  std::optional<FileInfo> PutIfAbsent(const std::string& file, std::string_view bytes,
                                      Durability durability) override {
    return store_->PutIfAbsent(file, bytes, durability);
  }
  void SyncFolder(const std::string& folder) override { store_->SyncFolder(folder); }
  void Discard(const std::string& file) override { store_->Discard(file); }

 private:
  std::shared_ptr<Store> store_;
};

}  // namespace fluvial
