#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/batch_source.h"
#include "fluvial/options.h"
#include "protocol/schema.h"

namespace fluvial::sql {

/// Rows that a query may read, any number of times.
struct Input {
  Schema schema;
  /// A guess, by which joins are ordered.
  std::int64_t estimated_rows = 0;
  bool takes_filter = false;

  /// Called on any thread, but on one at a time. The batches hold at least the columns that the
  /// options name, with the types of ToArrowType.
  std::function<std::unique_ptr<BatchSource>(const ScanOptions&)> open;

  /// If there is one, it hears of the filter before any reading, on the statement's thread.
  std::function<void(const std::optional<std::string>&)> on_planned;
};

/// A guess at the rows in this much storage, where a true count would cost time.
std::int64_t RowsOfBytes(std::int64_t bytes, const Schema& schema);

/// The rows that `start` gives. It is called at once, since only that tells their columns, and
/// again for each reading after the first.
Input RestartedInput(std::function<std::unique_ptr<BatchSource>()> start);

}  // namespace fluvial::sql
