#pragma once

#include <functional>
#include <memory>
#include <string>

#include "catalog/database/connection.h"

namespace fluvial::catalog {

/// Where a catalog is kept. All its I/O passes here, so a test can fail any of it. Threads may
/// share it, and so may the two sides of a fork.
class Database {
 public:
  virtual ~Database() = default;

  /// Commits unless `work` throws. Throws UncertainWrite if it cannot tell whether it did.
  virtual void Transact(Access access, const std::function<void(Connection&)>& work) = 0;
};

struct DatabaseAddress {
  /// Throws kInvalidArgument.
  explicit DatabaseAddress(std::string_view uri);

  /// One of these is empty.
  std::string sqlite_path;
  std::string postgres_uri;
  /// Without any password.
  std::string shown;
};

/// Connects on first use.
std::shared_ptr<Database> OpenDatabase(const DatabaseAddress& address);

/// With connections from `connect`, which hears whether it is asked for the first time.
std::shared_ptr<Database> MakeDatabase(
    std::function<std::unique_ptr<Connection>(bool is_first)> connect);

}  // namespace fluvial::catalog
