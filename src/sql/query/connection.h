#pragma once

#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/control.h"
#include "sql/query/duckdb.h"
#include "sql/query/engine.h"
#include "sql/query/exchange.h"

namespace fluvial::sql {

/// What DuckDB refused. It never leaves this folder, where it becomes an Error.
struct EngineFailure : std::exception {
  /// From DuckDB's report, which is JSON as a rule.
  EngineFailure(const char* report, std::string_view sql);

  const char* what() const noexcept override { return message.c_str(); }

  /// Such as "Parser" or "Out of Memory".
  std::string kind;
  std::string message;
  /// In bytes of the SQL.
  std::optional<std::size_t> offset;
  /// The name, if it is that of a table which does not exist.
  std::optional<std::string> missing_table;
};

/// One connection, in the zone UTC and in one transaction, so that now() stays the same. Its calls
/// throw EngineFailure, kCancelled, or what the control's callback throws.
class Connection {
 public:
  /// A statement whose rows are being computed. It must not outlive the connection, and ends when
  /// the connection starts another.
  class Cursor {
   public:
    Cursor(Connection& connection, duck::Prepared* statement);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor() { duck::Api().destroy_result(&result_); }

    /// It holds null at the end.
    duck::OwnedChunk Next();

   private:
    duck::OwnedChunk Fetch();

    const Watch& watch_;
    duck::Result result_;
    std::deque<duck::OwnedChunk> fetched_;
    std::optional<std::stop_callback<std::function<void()>>> interrupter_;
  };

  Connection(const Engine& engine, Control control);

  /// PIVOT stands for several statements: this runs all but the last.
  duck::OwnedPrepared Prepare(const std::string& sql);

  void Run(const std::string& sql);

  /// The first row of a query whose columns are all text.
  std::vector<std::string> FirstRow(const std::string& sql);

  /// For these columns of the statement.
  ChunkReceiver ReceiverFor(duck::Prepared* statement, duck::Index first, duck::Index count) const;

 private:
  duck::OwnedConnection connection_;
  Watch watch_;
};

}  // namespace fluvial::sql
