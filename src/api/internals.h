#pragma once

#include <memory>
#include <new>
#include <system_error>
#include <utility>

#include "base/batch_source.h"
#include "fluvial/table.h"
#include "protocol/schema.h"

namespace fluvial {

class LogTransaction;
class TableLog;
struct TableContext;
struct TableState;

/// Reaches behind the public classes.
struct Internals {
  static Stream MakeStream(std::unique_ptr<BatchSource> source);
  static Stream MakeStream(const BatchPtr& batch);
  static std::unique_ptr<BatchSource> TakeSource(Stream&& stream);
  static const Schema& SchemaOf(const Snapshot& snapshot);
  static const std::shared_ptr<const TableState>& StateOf(const Snapshot& snapshot);
  static const TableContext& ContextOf(const Snapshot& snapshot);
  static TableLog& LogOf(const Table& table);
  static LogTransaction& LogOf(Transaction& transaction);

  /// Table::Begin, for a caller that goes on to commit with no step of the user's between.
  static Transaction BeginOneCall(const Table& table, const TransactionOptions& options);

  /// A table on any store and clock.
  static Table MakeTable(TableContext context);
  static Snapshot MakeSnapshot(const TableContext& context,
                               std::shared_ptr<const TableState> state);
  static Transaction MakeTransaction(std::shared_ptr<TableLog> log,
                                     const TransactionOptions& options, bool is_one_call = false);
};

/// Wraps the body of a public function. What the caller's own callbacks throw passes through.
template <typename Function>
auto AtBoundary(Function&& function) {
  try {
    InitializeArrow();
    return std::forward<Function>(function)();
  } catch (const std::bad_alloc&) {
    Fail(
        ErrorCode::kOutOfMemory,
        "out of memory. Lower the memory budget or the threads, or shorten a very long statement.");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) throw;
    Fail(ErrorCode::kOutOfMemory, "the system refused to start a thread. Use fewer threads.");
  }
}

}  // namespace fluvial
