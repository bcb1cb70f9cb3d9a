#pragma once

#include <functional>
#include <memory>
#include <new>
#include <system_error>
#include <utility>

#include "base/batch_source.h"
#include "fluvial/table.h"
#include "protocol/schema.h"

namespace fluvial {

class Catalog;
class LakeSnapshot;
class LakeTransaction;
class LogTransaction;
class TableLog;
struct TableContext;
struct TableState;

namespace catalog {
class Service;
struct Name;
}  // namespace catalog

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

  static Catalog MakeCatalog(std::shared_ptr<catalog::Service> lake);
  static const std::shared_ptr<catalog::Service>& LakeOf(const Catalog& catalog);
  /// The one that the catalog keeps for this location, or else what `open` gives.
  static Table KeptTable(const Catalog& catalog, const std::string& location,
                         const std::function<Table()>& open);
  static LakeSnapshot MakeLakeSnapshot(const Catalog& catalog, std::int64_t version);
  static LakeTransaction MakeLakeTransaction(const Catalog& catalog, std::int64_t version,
                                             const TransactionOptions& options);
  /// LakeTransaction::On, with a location as for Catalog::Target.
  static Transaction& PartOf(LakeTransaction& transaction, const catalog::Name& name,
                             const std::optional<std::string>& location);
  /// The one of the names that LakeTransaction::On gets without any.
  static void UseSchema(LakeTransaction& transaction, const std::string& schema);
  /// Null unless it has begun on that table, and the table exists.
  static Transaction* TouchedPartOf(LakeTransaction& transaction, const catalog::Name& name);
};

/// For the state of a transaction.
template <typename Impl>
Impl& RequireOpen(const std::unique_ptr<Impl>& impl) {
  if (!impl) Fail(ErrorCode::kInvalidArgument, "this transaction has ended. Begin another.");
  return *impl;
}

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
