#include <sqlite3.h>

#include <algorithm>
#include <thread>
#include <unordered_map>

#include "catalog/database/connection.h"

namespace fluvial::catalog {
namespace {

/// "Flvl", in the file's header.
constexpr int kApplicationId = 0x466C766C;

/// SQLite's own handler soon sleeps for 100 ms at a time, in which others take many turns.
int WaitForLock(void* /*unused*/, int waits) {
  constexpr std::chrono::microseconds kShortestWait{100};
  constexpr int kLongestWaitFactor = 20;
  std::this_thread::sleep_for(kShortestWait * std::min(waits + 1, kLongestWaitFactor));
  return kShortestWait * kLongestWaitFactor * waits < std::chrono::seconds(kLockWaitSeconds) ? 1
                                                                                             : 0;
}

class Sqlite final : public Connection {
 public:
  Sqlite(std::string path, SqliteUse use) : path_(std::move(path)) {
    const bool creates = use == SqliteUse::kCreateCatalog || use == SqliteUse::kWriteBackup;
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(
        path_.c_str(), &opened,
        (use == SqliteUse::kReadBackup ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) |
            (creates ? SQLITE_OPEN_CREATE : 0) | SQLITE_OPEN_NOMUTEX,
        nullptr);
    database_.reset(opened);
    Require(status);
    sqlite3_busy_handler(opened, WaitForLock, nullptr);
    const Row header = Query(
        "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id")
        [0];
    const bool is_new = header[1].number() == 0;
    if (is_new ? !creates : header[0].number() != kApplicationId) Require(SQLITE_NOTADB);
    if (is_new && use == SqliteUse::kCreateCatalog) SwitchToWriteAheadLog();
  }

  void Begin(Access access) override {
    if (access == Access::kOneQuery) return;
    if (access != Access::kRead && std::exchange(last_write_, access) != access)
      Execute(access == Access::kWrite ? "PRAGMA synchronous = FULL"
                                       : "PRAGMA synchronous = NORMAL");
    Run(access == Access::kRead ? "BEGIN" : "BEGIN IMMEDIATE");
  }

  void ForEach(const std::string& sql, const Row& arguments,
               const std::function<void(Row)>& visit) override {
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(Prepared(sql),
                                                                            sqlite3_reset);
    for (int i = 0; i < std::ssize(arguments); ++i)
      Require(Bind(statement.get(), i + 1, arguments[i]));
    for (int status = 0; (status = sqlite3_step(statement.get())) != SQLITE_DONE;) {
      if (status != SQLITE_ROW) Require(status);
      Row row;
      for (int i = 0; i < sqlite3_column_count(statement.get()); ++i)
        row.push_back(Column(statement.get(), i));
      visit(std::move(row));
    }
  }

  void Define(std::string_view statements) override {
    Execute(std::format("PRAGMA application_id = {}; {}", kApplicationId, statements));
  }

  bool HasTable(const std::string& name) override {
    return First("SELECT 1 FROM sqlite_master WHERE name = $1", {name}).has_value();
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  static int Bind(sqlite3_stmt* statement, int index, const Cell& cell) {
    if (cell.is_null()) return sqlite3_bind_null(statement, index);
    if (const auto* text = std::get_if<std::string>(&cell.value()))
      return sqlite3_bind_text64(statement, index, text->data(), text->size(), nullptr,
                                 SQLITE_UTF8);
    if (const auto* blob = std::get_if<Cell::Bytes>(&cell.value())) {
      return sqlite3_bind_blob64(statement, index, blob->bytes.empty() ? "" : blob->bytes.data(),
                                 blob->bytes.size(), nullptr);
    }
    return sqlite3_bind_int64(statement, index, cell.number());
  }

  static Cell Column(sqlite3_stmt* statement, int index) {
    const int type = sqlite3_column_type(statement, index);
    if (type == SQLITE_NULL) return {};
    if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, index);
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, index));
    const std::string_view bytes(start, sqlite3_column_bytes(statement, index));
    return type == SQLITE_BLOB ? Cell(Cell::Bytes{bytes}) : Cell(std::string(bytes));
  }

  sqlite3_stmt* Prepared(const std::string& sql) {
    if (const auto found = statements_.find(sql); found != statements_.end())
      return found->second.get();
    std::string numbered = sql;
    std::ranges::replace(numbered, '$', '?');
    sqlite3_stmt* statement = nullptr;
    Require(sqlite3_prepare_v2(database_.get(), numbered.c_str(), -1, &statement, nullptr));
    statements_.emplace(sql, Statement(statement, sqlite3_finalize));
    return statement;
  }

  void Execute(const std::string& sql) {
    Require(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  /// Readers then never wait. SQLite does not itself wait for another process that does the same.
  void SwitchToWriteAheadLog() {
    for (int waits = 0;; ++waits) {
      const int status =
          sqlite3_exec(database_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
      if (status == SQLITE_BUSY && WaitForLock(nullptr, waits) != 0) continue;
      Require(status);
      return;
    }
  }

  void Require(int status) const {
    using enum ErrorCode;
    const auto fail = [&](ErrorCode code, std::string_view remedy) {
      Fail(code, "cannot use the catalog {}: {}. {}.", path_,
           std::string_view(sqlite3_errmsg(database_.get())), remedy);
    };
    switch (status) {
      case SQLITE_OK:
        return;
      case SQLITE_NOTADB:
        Fail(kCorruptCatalog, "{} is not a Fluvial catalog. Name one, or a new file.", path_);
      case SQLITE_CANTOPEN:
        fail(kFileNotFound, "Name a file, in a folder that exists and that you may write to");
        return;
      case SQLITE_PERM:
      case SQLITE_READONLY:
        fail(kPermissionDenied,
             "Even to read it, you must be allowed to write to it and its folder");
        return;
      case SQLITE_FULL:
        fail(kStorageFull, "Free some space");
        return;
      case SQLITE_NOMEM:
        throw std::bad_alloc();
      case SQLITE_BUSY:
        fail(kStorageFailure, "End the process that has held it for a minute, and try again");
        return;
      case SQLITE_IOERR:
      case SQLITE_PROTOCOL:
        fail(kStorageFailure, "Check the disk, which must be a local one");
        return;
      default:
        fail(kCorruptCatalog, "Restore it from a backup");
    }
  }

  std::string path_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
  std::unordered_map<std::string, Statement> statements_;
  std::optional<Access> last_write_;
};

}  // namespace

std::unique_ptr<Connection> ConnectToSqlite(const std::string& path, SqliteUse use) {
  return std::make_unique<Sqlite>(path, use);
}

}  // namespace fluvial::catalog
