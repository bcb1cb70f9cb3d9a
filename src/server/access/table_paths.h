#pragma once

#include <string>
#include <string_view>

#include "catalog/lake.h"

// What keeps a table's users inside its folder. All of these throw a Refusal.

namespace fluvial::server {

/// The location of a path from a table's folder, which is empty for the folder itself. Refuses any
/// that some store or reader could take for a place outside, and links that lead there.
std::string LocationInTable(const std::string& table, std::string_view path);

/// As that, and not in the log or another hidden place.
std::string LocationOfDataFile(const std::string& table, std::string_view path);

/// As that, for a path as an action has it.
std::string LocationOfLoggedFile(const std::string& table, std::string_view escaped_path);

/// The same storage, but a table's context opens no file outside it, whatever its log says.
catalog::Lake::Storage Confined(catalog::Lake::Storage storage);

}  // namespace fluvial::server
