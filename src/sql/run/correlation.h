#pragma once

#include <string_view>

#include "protocol/schema.h"

namespace fluvial::sql {

/// A subquery runs by itself, so DuckDB refuses most names of the row outside it. This throws
/// kQueryFailed for those that it would give another meaning: its own words, and aliases in WHERE.
void RefuseHiddenCorrelation(std::string_view subquery, const Schema& outer);

}  // namespace fluvial::sql
