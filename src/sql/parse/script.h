#pragma once

#include <string>
#include <string_view>

#include "fluvial/sql.h"

namespace fluvial::sql {

/// See SplitSql.
SqlScript SplitScript(std::string_view text);

/// One statement, with spaces for what only DuckDB reads rightly in a query that is not in
/// brackets: backslashes in plain strings. Every offset stays as it is.
std::string Lexable(std::string_view statement);

}  // namespace fluvial::sql
