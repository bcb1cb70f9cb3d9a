#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/environment.h"
#include "protocol/schema.h"

namespace fluvial {

/// How the columns of data files are matched with the table's.
enum class ColumnMapping { kNone, kName, kId };

/// The name in data files, partition values and statistics.
std::string PhysicalName(const Field& field, ColumnMapping mapping);

/// That name of each field along the path.
std::vector<std::string> PhysicalPath(const Schema& schema, const ColumnPath& path,
                                      ColumnMapping mapping);

/// Absent without column mapping, and for the children of arrays and maps.
std::optional<std::int32_t> FieldId(const Field& field, ColumnMapping mapping);

/// Gives an id above `max_id`, which it raises, and a physical name to each struct field that has
/// none. With `keep_names` every field gets its own name, under which existing files hold it.
void AssignColumnMapping(Schema& schema, std::int64_t& max_id, bool keep_names,
                         Environment& environment);

}  // namespace fluvial
