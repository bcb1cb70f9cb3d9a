#pragma once

#include "base/arrow.h"
#include "sql/query/duckdb.h"

namespace fluvial::sql {

/// Variants from strings of JSON. Throws kInvalidValue.
ArrayPtr ParseJsonToVariants(const ArrayPtr& texts);

/// Defines parse_json(text) and variant_to_json(variant), which use the connection for as long as
/// queries run.
void InstallVariantFunctions(duck::Connection* connection);

}  // namespace fluvial::sql
