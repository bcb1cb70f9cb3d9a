#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

// SQL that SQLite and PostgreSQL both read, with $1, $2 and so on for the arguments.

namespace fluvial::catalog {

/// An argument, or a column of a result.
class Cell {
 public:
  struct Bytes {
    std::string_view bytes;
  };
  using Value = std::variant<std::monostate, std::int64_t, std::string, Bytes>;

  // NOLINTBEGIN(google-explicit-constructor): arguments are written as a plain list.
  Cell() = default;
  template <std::integral Number>
  Cell(Number number) : value_(static_cast<std::int64_t>(number)) {}
  Cell(std::string text) : value_(std::move(text)) {}
  Cell(const char* text) : value_(std::string(text)) {}
  Cell(Bytes bytes) : value_(bytes) {}
  template <typename T>
  Cell(const std::optional<T>& value) : Cell(value ? Cell(*value) : Cell()) {}
  // NOLINTEND(google-explicit-constructor)

  const Value& value() const { return value_; }
  bool is_null() const { return value_.index() == 0; }

  // These throw kCorruptCatalog for another type.
  std::int64_t number() const { return As<std::int64_t>(); }
  const std::string& text() const { return As<std::string>(); }
  std::string_view bytes() const { return As<Bytes>().bytes; }
  std::optional<std::int64_t> number_or_null() const {
    return is_null() ? std::nullopt : std::optional(number());
  }
  std::optional<std::string> text_or_null() const {
    return is_null() ? std::nullopt : std::optional(text());
  }

 private:
  template <typename T>
  const T& As() const {
    if (const T* found = std::get_if<T>(&value_)) return *found;
    Fail(ErrorCode::kCorruptCatalog,
         "the catalog has a value of the wrong type. Restore it from a backup.");
  }

  Value value_;
};

using Row = std::vector<Cell>;

enum class Access {
  kOneQuery,
  /// All queries see one moment.
  kRead,
  /// Waits for all other writers. It is durable once committed.
  kWrite,
  /// As that, but a power cut may undo it.
  kWriteUnsynced,
};

/// One thread at a time. Closing it rolls back.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual void Begin(Access access) = 0;

  /// A row's bytes last only for its call of `visit`, which must not use this connection.
  virtual void ForEach(const std::string& sql, const Row& arguments,
                       const std::function<void(Row)>& visit) = 0;

  /// Runs CREATE statements, in which the types are BIGINT, TEXT and BYTEA. Text sorts by bytes.
  virtual void Define(std::string_view statements) = 0;
  virtual bool HasTable(const std::string& name) = 0;

  void Run(const std::string& sql, const Row& arguments = {}) {
    ForEach(sql, arguments, [](const Row&) {});
  }

  std::vector<Row> Query(const std::string& sql, const Row& arguments = {}) {
    std::vector<Row> rows;
    ForEach(sql, arguments, [&](Row row) { rows.push_back(std::move(row)); });
    return rows;
  }

  std::optional<Row> First(const std::string& sql, const Row& arguments = {}) {
    std::vector<Row> rows = Query(sql, arguments);
    return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
  }
};

enum class SqliteUse {
  kCreateCatalog,
  kCatalog,
  kWriteBackup,
  kReadBackup,
};

std::unique_ptr<Connection> ConnectToSqlite(const std::string& path, SqliteUse use);

/// Messages call it `shown`, since the URI may hold a password.
std::unique_ptr<Connection> ConnectToPostgres(const std::string& uri, const std::string& shown);

/// How long a writer waits for the others.
inline constexpr int kLockWaitSeconds = 60;

}  // namespace fluvial::catalog
