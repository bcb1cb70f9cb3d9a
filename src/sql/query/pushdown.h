#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "protocol/schema.h"
#include "sql/query/connection.h"

namespace fluvial::sql {

/// For each of the scans that has one, by its number: a Spark SQL condition that is true of every
/// row that the query needs from it. The query still applies its own conditions in full.
///
/// They are read from DuckDB's optimised plan, where names are resolved, constants have the type of
/// their column, and filters have moved through views and joins as far as is safe.
std::map<std::int64_t, std::string> FiltersOfScans(
    Connection& connection, const std::string& sql,
    const std::map<std::int64_t, const Schema*>& scans);

}  // namespace fluvial::sql
