#pragma once

#include "catalog/registry/directory.h"

// What a server and its clients both spell. src/server/web/openapi.json describes it.

namespace fluvial::catalog {

const char* NameOf(Report report);
/// Throws kInvalidArgument.
Report ParseReport(std::string_view name);

/// Without a table's location.
Json EntryToJson(const Entry& entry);
Entry EntryOfJson(const Json& json, std::string_view server_url);

Json ListingToJson(const LogListing& listing);
LogListing ListingOfJson(const Json& json);

Json ProblemsToJson(std::span<const Problem> problems);
std::vector<Problem> ProblemsOfJson(const Json& json);

}  // namespace fluvial::catalog
