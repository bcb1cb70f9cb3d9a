#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fluvial/catalog.h"
#include "fluvial/error.h"
#include "fluvial/options.h"
#include "fluvial/stream.h"
#include "fluvial/table.h"

// SQL on Delta tables: see docs/sql.md. Later releases add fields to these structs, at the end and
// with defaults. Fill them by name.

namespace fluvial {

struct SqlStatement {
  std::string text{};
  // Where it starts in its script, so that an error can point there.
  std::int64_t line = 1;
  std::int64_t column = 1;
};

struct SqlScript {
  std::vector<SqlStatement> statements{};
  /// False if the text ends inside a statement or a comment, where a shell asks for more.
  bool is_complete = true;
};

/// Cuts UTF-8 text at the semicolons that end statements. The last statement needs none.
FLUVIAL_API SqlScript SplitSql(std::string_view text);

struct SqlOptions {
  Resources resources{};
  /// For each statement that changes a table. So with an `app_version`, a table takes only the
  /// first.
  TransactionOptions transaction{};
  StorageOptions storage_options{};  ///< For each table that a statement names by its URI.
  /// Gives tables names, and allows transactions. Its tables have its own options.
  std::optional<Catalog> catalog{};
};

struct SqlResult {
  /// A query's rows, which are computed as they are read, or what another statement reports.
  std::optional<Stream> rows{};
  /// Of a statement that may make a new version, outside a transaction.
  std::optional<CommitResult> commit{};
  /// Things that the user should hear of, including those of the commit.
  std::vector<std::string> notices{};
  /// Of COMMIT.
  std::optional<LakeCommit> lake_commit{};
};

/// Runs statements, and keeps temporary views and settings from one to the next. Each statement
/// commits by itself, unless it follows BEGIN. Destroying the session rolls back.
///
/// Thread safety: one thread at a time. The streams that it returns are independent of it.
class FLUVIAL_API SqlSession {
 public:
  explicit SqlSession(const SqlOptions& options = {});
  SqlSession(SqlSession&&) noexcept;
  SqlSession& operator=(SqlSession&&) noexcept;
  ~SqlSession();

  /// Runs one statement. `control` also stops the rows that it returns.
  ///
  /// Throws kInvalidExpression for a syntax error, kQueryFailed for what the query engine refuses,
  /// and whatever the operation on the table throws.
  SqlResult Execute(std::string_view text, const Control& control = {});
  SqlResult Execute(const SqlStatement& statement, const Control& control = {});

  /// From BEGIN until COMMIT or ROLLBACK.
  bool in_transaction() const;

  /// What BEGIN began, whose bare names are in the schema now in use. Null if there is none, or it
  /// only reads an earlier lake version. Throws kTransactionAborted once one of its statements has
  /// failed.
  LakeTransaction* transaction();

  // These replace whatever has the name, in any letter case. DROP VIEW forgets it.

  /// Lets statements read and change the table by this name.
  void Register(std::string_view name, const Table& table);
  /// Reads all the rows into memory, for queries to read by this name.
  void Register(std::string_view name, Stream rows);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fluvial
