#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include "base/environment.h"
#include "base/uri.h"
#include "fluvial/options.h"
#include "log/committer.h"
#include "log/table_keeper.h"
#include "storage/store.h"

namespace fluvial {

class TableManager;

/// The most that a remote store holds in memory for a file that is open for reading.
inline constexpr std::int64_t kBytesOfOpenFile = 2 << 20;

/// Where a table is, and all that work on it takes from outside.
struct TableContext {
  std::string location;
  std::shared_ptr<Store> store;
  std::shared_ptr<Committer> committer;
  std::shared_ptr<Environment> environment;
  Resources resources;
  /// For data files. Only a transaction's context has any.
  ParquetOptions parquet{};
  /// Null unless the table was opened by name.
  std::shared_ptr<TableManager> manager{};
  /// Null unless the table is reached through a server.
  std::shared_ptr<TableKeeper> keeper{};
  /// Whether key checks may pass over row groups and pages by the bounds that their file gives.
  bool trusts_footers = true;
  // For the simulation alone, which needs its writes in one order, and must show that it would
  // notice a missing check.
  bool writes_in_background = true;
  bool checks_conflicts = true;

  /// For a table that is only a path.
  static TableContext AtPath(const std::string& location, const std::shared_ptr<Store>& store,
                             const std::shared_ptr<Environment>& environment, Resources resources) {
    TableContext context{location, store, nullptr, environment, resources};
    context.committer = MakePathCommitter(store, context.LogFolder(), environment);
    return context;
  }

  bool is_remote() const { return IsRemote(location); }

  bool IsLink(const std::string& path) const {
    return !is_remote() && store->Stat(path).value_or(FileInfo()).is_link;
  }

  /// For work that mostly waits for the store, and holds an open file or less on each thread.
  int RequestThreads() const {
    if (!is_remote()) return resources.threads;
    const std::int64_t affordable = resources.memory_budget_bytes / 4 / kBytesOfOpenFile;
    return std::max(resources.threads,
                    static_cast<int>(std::clamp<std::int64_t>(affordable, 1, kRequestsInFlight)));
  }

  /// For work that also decodes rows on each thread, outside a scan and its care for memory.
  int DecodingThreads() const { return std::max(resources.threads, RequestThreads() / 4); }

  std::string LogFolder() const { return location + "/_delta_log"; }
  std::string LogFile(std::string_view name) const { return LogFolder() + "/" + std::string(name); }
};

}  // namespace fluvial
