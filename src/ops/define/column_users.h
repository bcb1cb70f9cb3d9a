#pragma once

#include <optional>
#include <string>

#include "ops/define/column_names.h"
#include "protocol/actions.h"

namespace fluvial {

/// Whether stored SQL reads this column, a part of it or the struct around it.
/// By its tokens, so that it also answers for SQL that only Spark can evaluate. It may take a
/// keyword for a column, but never misses one.
bool Mentions(const std::string& sql, ColumnNames column);

/// A constraint, key, invariant or generated column that reads this column, a part of it or the
/// struct around it, described for a message, with how to get rid of it.
std::optional<std::string> UserOfColumn(const Schema& schema, const Properties& properties,
                                        const ColumnNames& column);

}  // namespace fluvial
