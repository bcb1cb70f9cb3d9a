#include "sql/query/duckdb.h"

#include <dlfcn.h>

#include <string>
#include <string_view>

#include "base/error.h"

namespace fluvial::sql::duck {
namespace {

void* RequireLoaded(void* found) {
  if (found != nullptr) return found;
  const char* reason = dlerror();
  Fail(ErrorCode::kQueryFailed,
       "queries need DuckDB's library, version 1.5 or later: {}. Install it, or put its folder in "
       "LD_LIBRARY_PATH.",
       std::string_view(reason != nullptr ? reason : "it cannot be loaded"));
}

}  // namespace

void* FindSymbol(const char* name) {
  // A wheel has a copy of its own, whose file and symbols are renamed to meet no other DuckDB.
  static void* const bundled = dlopen("libfluvial-duckdb.so", RTLD_LAZY | RTLD_LOCAL);
  if (bundled != nullptr)
    return RequireLoaded(dlsym(bundled, (std::string(name) + ".fluvial").c_str()));
  static void* const library = RequireLoaded(dlopen("libduckdb.so", RTLD_LAZY | RTLD_LOCAL));
  return RequireLoaded(dlsym(library, name));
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
