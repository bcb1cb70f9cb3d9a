#pragma once

#include <optional>
#include <string>

#include "ops/define/column_names.h"
#include "protocol/actions.h"

namespace fluvial {

/// A constraint, invariant or generated column that reads this column, a part of it or the struct
/// around it, described for a message, with how to get rid of it.
std::optional<std::string> UserOfColumn(const Schema& schema, const Properties& properties, const ColumnNames& column);

}  // namespace fluvial
