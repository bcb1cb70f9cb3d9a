#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "storage/store.h"

namespace fluvial {

/// Keeps the last few files that were opened, so that those who need one of them make one request
/// between them: the tasks of a large file, or the data files whose deletion vectors lie together.
/// Threads may share it.
class SharedOpens {
 public:
  std::shared_ptr<ReadableFile> Open(Store& store, const std::string& location,
                                     std::optional<std::int64_t> expected_size);

 private:
  struct Entry;

  std::shared_ptr<Entry> EntryFor(const std::string& location);

  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> recent_;  // The least recently used first.
};

}  // namespace fluvial
