#pragma once

#include "catalog/registry/records.h"

// Unity Catalog's objects. Some clients want every field there, if only as null.

namespace fluvial::server {

Json UnityCatalog(const std::string& catalog);
/// From a row of Report::kSchemas.
Json UnitySchema(const std::string& catalog, const Json& row);
/// From a row of Registry::Describe.
Json UnityTable(const std::string& catalog, const Json& row);

/// A location as its clients take it.
std::string UnityLocation(const std::string& location);

}  // namespace fluvial::server
