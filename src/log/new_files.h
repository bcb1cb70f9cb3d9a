#pragma once

#include <unistd.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "log/table_context.h"

namespace fluvial {

/// The files that an operation has created and no commit names yet. They are deleted with this
/// object unless they are released, so a failure on any path leaves nothing behind. A forked
/// child deletes none, since its parent may yet commit them.
class NewFiles {
 public:
  explicit NewFiles(std::shared_ptr<Store> store) : store_(std::move(store)) {}
  NewFiles(NewFiles&&) = default;
  NewFiles& operator=(NewFiles&&) = delete;
  ~NewFiles();

  void Add(std::string location) { locations_.push_back(std::move(location)); }
  void Take(NewFiles other);

  /// False if someone has deleted the folder since the first of them was written.
  bool IsOldestThere() const { return locations_.empty() || store_->Stat(locations_[0]); }

  /// Makes their names durable, and those of their folders up to the table's own.
  void Sync(const TableContext& context) const;

  /// Keeps the files for which `keep` holds.
  void Release(const std::function<bool(const std::string& location)>& keep);

 private:
  std::shared_ptr<Store> store_;
  std::vector<std::string> locations_;
  pid_t owner_ = getpid();
};

}  // namespace fluvial
