#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/environment.h"
#include "fluvial/options.h"
#include "log/committer.h"
#include "storage/store.h"

namespace fluvial {

/// Where a table is, and all that work on it takes from outside.
struct TableContext {
  std::string location;
  std::shared_ptr<Store> store;
  std::shared_ptr<Committer> committer;
  std::shared_ptr<Environment> environment;
  Resources resources;
  /// For data files. Only a transaction's context has any.
  ParquetOptions parquet{};

  /// For a table that is only a path.
  static TableContext AtPath(const std::string& location, const std::shared_ptr<Store>& store,
                             const std::shared_ptr<Environment>& environment, Resources resources) {
    TableContext context{location, store, nullptr, environment, resources};
    context.committer = MakePathCommitter(store, context.LogFolder(), environment);
    return context;
  }

  std::string LogFolder() const { return location + "/_delta_log"; }
  std::string LogFile(std::string_view name) const { return LogFolder() + "/" + std::string(name); }
};

}  // namespace fluvial
