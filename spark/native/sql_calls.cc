// Delta's own statements.

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "api/internals.h"
#include "calls.h"
#include "columnar/json_rows.h"
#include "fluvial/sql.h"
#include "protocol/arrow_types.h"
#include "sql/run/session_state.h"

namespace fluvial::jni {
namespace {

/// A time is in microseconds.
Json ReportedRows(Stream stream) {
  const auto source = Internals::TakeSource(std::move(stream));
  const Schema columns = FromArrowSchema(*source->schema());
  Json rows = Json::array();
  while (const BatchPtr batch = source->Next()) {
    const auto structs = Unwrap(batch->ToStructArray());
    for (std::int64_t row = 0; row < batch->num_rows(); ++row)
      rows.push_back(JsonAt(*structs, row, columns));
  }
  return rows;
}

/// The text names the "table" `target`, and a clone's "source" `source`. It holds no query, which
/// would need DuckDB.
Json RunStatement(const Json& request) {
  const auto table = Kept<Table>(request, "table");
  SqlSession session({ResourcesOf(request), TransactionOf(request),
                      request.at("location").at("storageOptions").get<StorageOptions>()});
  session.Register("target", *table);
  if (request.contains("source")) session.Register("source", *Kept<Table>(request, "source"));
  if (!request.at("checksRetention").get<bool>())
    session.Execute(std::format("SET {} = false", sql::kRetentionCheckKey));
  SqlResult result = session.Execute(request.at("text").get<std::string>(), JavaControl());
  return {{"location", table->location()},
          {"rows", result.rows ? ReportedRows(*std::move(result.rows)) : Json::array()},
          {"notices", result.notices}};
}

Json RunOnCatalog(const Json& request) {
  SqlResult result = SqlSession({.catalog = CatalogIn(request)})
                         .Execute(request.at("text").get<std::string>(), JavaControl());
  return result.rows ? ReportedRows(*std::move(result.rows)) : Json::array();
}

const Calls kSqlCalls{{"sql.run", RunStatement}, {"catalog.run", RunOnCatalog}};

}  // namespace
}  // namespace fluvial::jni
