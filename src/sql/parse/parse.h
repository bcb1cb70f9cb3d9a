#pragma once

#include <string>
#include <string_view>

#include "sql/parse/statement.h"

namespace fluvial::sql {

/// The text has no semicolon. Throws kInvalidExpression or kUnsupportedFeature, pointing at the
/// place.
Statement ParseStatement(const SqlStatement& statement);

/// A query that stands in no script.
Query ParseLoneQuery(std::string_view text);

/// Throws an Error that shows the statement's line, with a mark under the byte at `offset`.
[[noreturn]] void FailInStatement(const SqlStatement& statement, std::size_t offset, ErrorCode code,
                                  std::string_view problem);

/// As DuckDB reads a name.
std::string InDoubleQuotes(std::string_view name);

}  // namespace fluvial::sql
