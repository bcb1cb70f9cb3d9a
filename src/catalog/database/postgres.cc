#include <libpq-fe.h>

#include <array>
#include <bit>
#include <cstring>
#include <map>

#include "base/shared_library.h"
#include "base/text.h"
#include "catalog/database/connection.h"

namespace fluvial::catalog {
namespace {

// The numbers of PostgreSQL's types.
constexpr Oid kByteaType = 17;
constexpr Oid kBigintType = 20;
constexpr Oid kTextType = 25;

/// Loaded on first use, since with LDAP and SASL it would slow down the start of every command.
struct Libpq {
  SharedLibrary library{"pq.so.5", ErrorCode::kUnsupportedFeature,
                        "a catalog on PostgreSQL needs its client library, libpq"};

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name takes none.
#define FLUVIAL_PQ(member, name) decltype(&(name)) member = library.Find<decltype(name)>(#name)
  FLUVIAL_PQ(parse_uri, PQconninfoParse);
  FLUVIAL_PQ(free_options, PQconninfoFree);
  FLUVIAL_PQ(connect, PQconnectdbParams);
  FLUVIAL_PQ(finish, PQfinish);
  FLUVIAL_PQ(status, PQstatus);
  FLUVIAL_PQ(error_message, PQerrorMessage);
  FLUVIAL_PQ(set_notice_processor, PQsetNoticeProcessor);
  FLUVIAL_PQ(execute, PQexec);
  FLUVIAL_PQ(prepare, PQprepare);
  FLUVIAL_PQ(send, PQsendQueryPrepared);
  FLUVIAL_PQ(set_single_rows, PQsetSingleRowMode);
  FLUVIAL_PQ(next_result, PQgetResult);
  FLUVIAL_PQ(result_status, PQresultStatus);
  FLUVIAL_PQ(error_field, PQresultErrorField);
  FLUVIAL_PQ(column_count, PQnfields);
  FLUVIAL_PQ(column_type, PQftype);
  FLUVIAL_PQ(is_null, PQgetisnull);
  FLUVIAL_PQ(value, PQgetvalue);
  FLUVIAL_PQ(length, PQgetlength);
  FLUVIAL_PQ(clear, PQclear);
#undef FLUVIAL_PQ
};

const Libpq& Pq() {
  static const Libpq calls;
  return calls;
}

class Postgres final : public Connection {
 public:
  Postgres(const std::string& uri, std::string shown) : shown_(std::move(shown)) {
    // libpq's own message would repeat the password.
    PQconninfoOption* options = Pq().parse_uri(uri.c_str(), nullptr);
    if (options == nullptr || uri.contains('\0')) {
      Fail(ErrorCode::kInvalidArgument,
           "the catalog's URI is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
           "with %XX for special characters.");
    }
    Pq().free_options(options);
    // What the URI says overrides those before it.
    const auto keys = std::to_array<const char*>(
        {"connect_timeout", "application_name", "dbname", "client_encoding", nullptr});
    const auto values = std::to_array<const char*>({"10", "fluvial", uri.c_str(), "UTF8", nullptr});
    connection_.reset(Pq().connect(keys.data(), values.data(), /*expand_dbname=*/1));
    if (!connection_) throw std::bad_alloc();
    if (Pq().status(connection_.get()) != CONNECTION_OK) FailWith(nullptr);
    Pq().set_notice_processor(connection_.get(), [](void*, const char*) {}, nullptr);
    Execute(std::format(
        // Plans are kept, and one made for a table that is still small must do when it has grown.
        "SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan; "
        // A client that hangs with the lock is thrown out, so that the others can go on.
        "SET lock_timeout = '{}s'; SET idle_in_transaction_session_timeout = '{}s'; "
        "SELECT set_config('synchronous_commit', 'on', false) WHERE "
        "current_setting('synchronous_commit') = 'off'",
        kLockWaitSeconds, kLockWaitSeconds / 2));
  }

  void Begin(Access access) override {
    if (access == Access::kOneQuery) return;
    if (access == Access::kRead) {
      // A backup is written while it is read.
      Execute(
          "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL "
          "idle_in_transaction_session_timeout = 0");
      return;
    }
    Execute(
        std::format("BEGIN ISOLATION LEVEL READ COMMITTED; {}SELECT "
                    "pg_advisory_xact_lock(hashtext('fluvial'), hashtext(current_schema()))",
                    access == Access::kWrite ? "" : "SET LOCAL synchronous_commit = off; "));
  }

  void ForEach(const std::string& sql, const Row& arguments,
               const std::function<void(Row)>& visit) override {
    Send(sql, arguments);
    // All results must be taken before the connection can be used again.
    std::exception_ptr failure;
    while (const Result result = Own(Pq().next_result(connection_.get()))) {
      if (failure) continue;
      try {
        RequireSuccess(result.get());
        if (Pq().result_status(result.get()) == PGRES_SINGLE_TUPLE) visit(RowOf(result.get()));
      } catch (...) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  void Define(std::string_view statements) override {
    std::string sql(statements);
    constexpr std::string_view kText = " TEXT";
    for (auto at = sql.find(kText); at != std::string::npos; at = sql.find(kText, at + 1))
      sql.insert(at + kText.size(), R"( COLLATE "C")");
    Execute(sql);
  }

  bool HasTable(const std::string& name) override {
    return First("SELECT 1 FROM pg_tables WHERE tablename = $1 AND schemaname = current_schema()",
                 {name})
        .has_value();
  }

 private:
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  static Result Own(PGresult* result) { return {result, Pq().clear}; }

  static Row RowOf(const PGresult* result) {
    Row row;
    for (int i = 0; i < Pq().column_count(result); ++i) {
      const std::string_view bytes(Pq().value(result, 0, i), Pq().length(result, 0, i));
      const Oid type = Pq().column_type(result, i);
      if (Pq().is_null(result, 0, i) != 0) {
        row.emplace_back();
      } else if (type == kByteaType) {
        row.emplace_back(Cell::Bytes{bytes});
      } else if (type == kBigintType) {
        std::int64_t number = 0;
        std::memcpy(&number, bytes.data(), sizeof number);
        row.emplace_back(std::byteswap(number));
      } else {
        row.emplace_back(std::string(bytes));
      }
    }
    return row;
  }

  void Send(const std::string& sql, const Row& arguments) {
    std::vector<std::int64_t> numbers(arguments.size());
    std::vector<Oid> types;
    std::vector<const char*> values;
    std::vector<int> lengths;
    const auto add = [&](Oid type, const char* start, std::size_t length) {
      types.push_back(type);
      values.push_back(start);
      lengths.push_back(static_cast<int>(length));
    };
    for (const auto& [cell, number] : std::views::zip(arguments, numbers)) {
      if (cell.is_null()) {
        add(0, nullptr, 0);
      } else if (const auto* text = std::get_if<std::string>(&cell.value())) {
        add(kTextType, text->data(), text->size());
      } else if (const auto* blob = std::get_if<Cell::Bytes>(&cell.value())) {
        add(kByteaType, blob->bytes.empty() ? "" : blob->bytes.data(), blob->bytes.size());
      } else {
        number = std::byteswap(cell.number());
        add(kBigintType, reinterpret_cast<const char*>(&number), sizeof number);
      }
    }
    const std::vector<int> binary(arguments.size(), 1);
    if (Pq().send(connection_.get(), Prepared(sql, types).c_str(),
                  static_cast<int>(arguments.size()), values.data(), lengths.data(), binary.data(),
                  /*resultFormat=*/1) == 0)
      FailWith(nullptr);
    Pq().set_single_rows(connection_.get());
  }

  /// Its name. Planning one of our statements takes longer than running it.
  const std::string& Prepared(const std::string& sql, const std::vector<Oid>& types) {
    if (const auto found = prepared_.find({sql, types}); found != prepared_.end())
      return found->second;
    const std::string name = std::format("fluvial_{}", prepared_.size());
    RequireSuccess(Own(Pq().prepare(connection_.get(), name.c_str(), sql.c_str(),
                                    static_cast<int>(types.size()), types.data()))
                       .get());
    return prepared_[{sql, types}] = name;
  }

  void Execute(const std::string& sql) {
    RequireSuccess(Own(Pq().execute(connection_.get(), sql.c_str())).get());
  }

  void RequireSuccess(const PGresult* result) const {
    const ExecStatusType status = Pq().result_status(result);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && status != PGRES_SINGLE_TUPLE)
      FailWith(result);
  }

  [[noreturn]] void FailWith(const PGresult* result) const {
    using enum ErrorCode;
    const auto field = [&](int code) {
      const char* text = result != nullptr ? Pq().error_field(result, code) : nullptr;
      return std::string_view(text != nullptr ? text : "");
    };
    std::string_view cause = field(PG_DIAG_MESSAGE_PRIMARY);
    if (cause.empty()) cause = Pq().error_message(connection_.get());
    cause = Trim(cause.substr(0, cause.find('\n')));
    const std::string_view state = field(PG_DIAG_SQLSTATE);
    const auto [code, remedy] = [&]() -> std::pair<ErrorCode, std::string_view> {
      // A refused login has no state.
      if (state.empty() && (cause.contains("password") || cause.contains("authentication") ||
                            cause.contains("role ")))
        return {kNotAuthenticated,
                "Check the user, and the password in the URI, PGPASSWORD or ~/.pgpass"};
      if (state.empty() || state.starts_with("08") || state.starts_with("57"))
        return {kStoreUnreachable, "Check that the server runs, and has that database"};
      if (state == "42501" || state == "25006" || state == "3F000")
        return {kPermissionDenied, "Use a role that may create and change tables in its schema"};
      if (state == "53100") return {kStorageFull, "Free some space on the server"};
      if (state.starts_with("42") || state.starts_with("23") || state.starts_with("XX"))
        return {kCorruptCatalog, "Restore it from a backup"};
      return {kStorageFailure, "Check the server, and try again"};
    }();
    Fail(code, "cannot use the catalog {}: {}. {}.", shown_, cause, remedy);
  }

  std::string shown_;
  std::map<std::pair<std::string, std::vector<Oid>>, std::string> prepared_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, Pq().finish};
};

}  // namespace

std::unique_ptr<Connection> ConnectToPostgres(const std::string& uri, const std::string& shown) {
  return std::make_unique<Postgres>(uri, shown);
}

}  // namespace fluvial::catalog
