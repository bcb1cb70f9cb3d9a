#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expression.h"
#include "protocol/schema.h"

namespace fluvial {

/// A column, then the fields on the way down from it.
using ColumnNames = std::vector<std::string>;

/// Reads SQL such as "a.`b c`". Other text counts as one name, as does that of a column which
/// `schema` has while it has none of the first name.
ColumnNames ParseColumnNames(std::string_view text, const Schema& schema);

/// Through structs, and the parts of arrays and maps. Absent if there is no such field.
std::optional<ColumnPath> FindPath(const Schema& schema, const ColumnNames& names);

/// Throws kColumnNotFound instead.
ColumnPath RequirePath(const Schema& schema, const ColumnNames& names);
ColumnPath RequirePath(const Schema& schema, std::string_view text);

/// In the schema's spelling.
ColumnNames NamesAt(const Schema& schema, const ColumnPath& path);

/// For a path through structs alone.
expr::BoundExpression ValueAtPath(const Schema& schema, const ColumnPath& path);

/// With backticks where they are needed.
std::string NamesToSql(const ColumnNames& names);

/// Whether `inner` is `outer` or lies inside it.
bool IsWithin(const ColumnNames& inner, const ColumnNames& outer);

}  // namespace fluvial
