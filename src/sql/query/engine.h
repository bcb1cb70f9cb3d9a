#pragma once

#include <string>

#include "fluvial/options.h"
#include "sql/query/duckdb.h"
#include "sql/query/scan_function.h"

namespace fluvial::sql {

/// A DuckDB database without tables of its own, which knows our functions. Threads may share it.
class Engine {
 public:
  /// One that is confined opens no files but those that it spills to. Throws kQueryFailed.
  Engine(const Resources& resources, bool is_confined);

  duck::OwnedConnection Connect() const;

  /// For the conversion of columns. It runs no query.
  duck::Connection* idle_connection() const { return idle_connection_.get(); }

  ScanRegistry& scans() { return scans_; }

 private:
  /// A private folder for what does not fit in memory. Empty if none could be made.
  class SpillFolder {
   public:
    SpillFolder();
    SpillFolder(const SpillFolder&) = delete;
    SpillFolder& operator=(const SpillFolder&) = delete;
    ~SpillFolder();

    const std::string& path() const { return path_; }

   private:
    std::string path_;
  };

  SpillFolder spill_folder_;
  ScanRegistry scans_;
  duck::Owned<duck::Database, &duck::Calls::close> database_;
  duck::OwnedConnection idle_connection_;
};

}  // namespace fluvial::sql
