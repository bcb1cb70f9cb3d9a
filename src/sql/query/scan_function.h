#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sql/query/duckdb.h"
#include "sql/query/exchange.h"
#include "sql/query/input.h"

namespace fluvial::sql {

/// The table function through which DuckDB reads an Input. Its argument is the number of a Scan.
inline constexpr const char* kScanFunction = "fluvial_scan";

/// An Input as one query reads it.
struct Scan {
  Input input;
  std::stop_token stop;
  std::optional<std::string> filter;
  std::vector<ColumnSender> columns;

  std::mutex mutex;
  /// What a read threw, which DuckDB can only pass on as text.
  std::exception_ptr failure;
};

/// Numbers the scans of one database. Threads may share it.
class ScanRegistry {
 public:
  /// Defines the function. This outlives the connection's database.
  void Install(duck::Connection* connection, int threads);

  /// The number is good for as long as the caller holds the scan.
  std::int64_t Add(const std::shared_ptr<Scan>& scan);
  /// Null if there is none.
  std::shared_ptr<Scan> Find(std::int64_t number);

  int threads() const { return threads_; }

 private:
  int threads_ = 1;
  std::mutex mutex_;
  std::int64_t last_number_ = 0;
  std::map<std::int64_t, std::weak_ptr<Scan>> scans_;
};

}  // namespace fluvial::sql
