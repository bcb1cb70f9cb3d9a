#include "sql/query/duckdb.h"

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/shared_library.h"

namespace fluvial::sql::duck {

void* FindSymbol(const char* name) {
  static const SharedLibrary library("duckdb.so", ErrorCode::kQueryFailed,
                                     "queries need DuckDB's library, version 1.5 or later");
  return library.FindSymbol(name);
}

const Calls& Api() {
  static const Calls calls;
  return calls;
}

void Require(ErrorData* error) {
  if (error == nullptr) return;
  const Owned<ErrorData, &Calls::destroy_error_data> owned(error);
  Fail(ErrorCode::kQueryFailed, "cannot pass rows to or from DuckDB: {}",
       std::string_view(Api().error_data_message(error)));
}

void Require(State state, const char* action) {
  if (state != State::kSuccess)
    Fail(ErrorCode::kQueryFailed, "DuckDB failed to {}.", std::string_view(action));
}

}  // namespace fluvial::sql::duck
