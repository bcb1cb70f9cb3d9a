#include "sql/query/connection.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <nlohmann/json.hpp>

#include "base/control.h"
#include "base/text.h"

namespace fluvial::sql {

EngineFailure::EngineFailure(const char* report, std::string_view sql)
    : message(report != nullptr ? report : "DuckDB failed, and gives no reason") {
  const auto json = nlohmann::json::parse(
      message.substr(std::min(message.find('{'), message.size())), nullptr, false);
  if (!json.is_object() || !json.contains("exception_message")) return;
  const auto field = [&](const char* key) {
    return json.contains(key) && json[key].is_string() ? json[key].get<std::string>()
                                                       : std::string();
  };
  kind = field("exception_type");
  message = field("exception_message");
  offset = ParseNumber<std::size_t>(field("position"));
  // Its parser alone counts characters.
  if (offset && field("error_subtype") == "SYNTAX_ERROR") offset = Utf8Prefix(sql, *offset).size();
  if (field("error_subtype") == "MISSING_ENTRY" && field("type") == "Table")
    missing_table = field("name");
}

Connection::Cursor::Cursor(Connection& connection, duck::Prepared* statement)
    : watch_(connection.watch_) {
  const duck::Calls& api = duck::Api();
  duck::Owned<duck::Pending, &duck::Calls::destroy_pending> pending;
  if (api.pending_prepared_streaming(statement, pending.out()) != duck::State::kSuccess)
    throw EngineFailure(api.pending_error(pending.get()), "");
  // Not before, since the start of a statement clears an interrupt.
  interrupter_.emplace(watch_.control.stop,
                       [handle = connection.connection_.get()] { duck::Api().interrupt(handle); });
  try {
    watch_.Run([&] {
      if (api.execute_pending(pending.get(), &result_) == duck::State::kSuccess) return;
      const char* report = api.result_error(&result_);
      throw EngineFailure(report != nullptr ? report : "the query failed", "");
    });
  } catch (...) {
    api.destroy_result(&result_);
    throw;
  }
}

duck::OwnedChunk Connection::Cursor::Next() {
  if (!watch_.control.on_progress) return Fetch();
  watch_.Report();
  if (fetched_.empty()) {
    // Several at a time, since each run starts a thread.
    constexpr std::size_t kMaxChunks = 64;
    const auto deadline = std::chrono::steady_clock::now() + Watch::kInterval;
    watch_.Run([&] {
      while (fetched_.emplace_back(Fetch()).get() != nullptr && fetched_.size() < kMaxChunks &&
             std::chrono::steady_clock::now() < deadline)
        continue;
    });
  }
  duck::OwnedChunk chunk = std::move(fetched_.front());
  fetched_.pop_front();
  return chunk;
}

duck::OwnedChunk Connection::Cursor::Fetch() {
  duck::OwnedChunk chunk(duck::Api().fetch_chunk(result_));
  if (const char* report = duck::Api().result_error(&result_)) throw EngineFailure(report, "");
  return chunk;
}

Connection::Connection(const Engine& engine, Control control)
    : connection_(engine.Connect()), watch_{std::move(control), {.activity = "querying"}} {
  // Left to itself, it takes the zone and the calendar from the environment.
  Run("SET errors_as_json = true; SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; BEGIN");
}

duck::OwnedPrepared Connection::Prepare(const std::string& sql) {
  CheckStop(watch_.control);
  const duck::Calls& api = duck::Api();
  duck::Owned<duck::Extracted, &duck::Calls::destroy_extracted> statements;
  const duck::Index count =
      api.extract_statements(connection_.get(), sql.c_str(), statements.out());
  if (count == 0) throw EngineFailure(api.extract_statements_error(statements.get()), sql);
  for (duck::Index i = 0;; ++i) {
    duck::OwnedPrepared statement;
    watch_.Run([&] {
      if (api.prepare_extracted_statement(connection_.get(), statements.get(), i,
                                          statement.out()) != duck::State::kSuccess) {
        throw EngineFailure(api.prepare_error(statement.get()), sql);
      }
    });
    if (i + 1 == count) return statement;
    Cursor(*this, statement.get());
  }
}

void Connection::Run(const std::string& sql) { Cursor(*this, Prepare(sql).get()); }

std::vector<std::string> Connection::FirstRow(const std::string& sql) {
  const duck::OwnedPrepared statement = Prepare(sql);
  const ChunkReceiver receiver =
      ReceiverFor(statement.get(), 0, duck::Api().prepared_statement_column_count(statement.get()));
  Cursor cursor(*this, statement.get());
  const duck::OwnedChunk chunk = cursor.Next();
  if (chunk.get() == nullptr) Fail(ErrorCode::kBug, "DuckDB gave no row for {}.", Quoted(sql));
  const BatchPtr rows = receiver.Receive(chunk.get());
  while (cursor.Next().get() != nullptr) continue;
  std::vector<std::string> row;
  for (const ArrayPtr& column : rows->columns())
    row.push_back(static_cast<const arrow::StringArray&>(*column).GetString(0));
  return row;
}

ChunkReceiver Connection::ReceiverFor(duck::Prepared* statement, duck::Index first,
                                      duck::Index count) const {
  std::vector<duck::OwnedType> owned;
  std::vector<duck::LogicalType*> types;
  for (duck::Index i = first; i < first + count; ++i) {
    types.push_back(
        owned.emplace_back(duck::Api().prepared_statement_column_logical_type(statement, i)).get());
  }
  return {connection_.get(), types};
}

}  // namespace fluvial::sql
