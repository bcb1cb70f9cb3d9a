#pragma once

#include <span>
#include <string_view>

#include "catalog/database/connection.h"

// The tables of a catalog's database.

namespace fluvial::catalog {

/// Each takes a database from one format version to the next, and is never edited once released.
std::span<const std::string_view> Migrations();

/// 0 for an empty database. Throws kUnsupportedFeature for one that is newer than the migrations.
std::int64_t FormatVersionOf(Connection& connection, std::string_view shown,
                             std::span<const std::string_view> migrations = Migrations());
void RequireKnownFormat(std::int64_t version, std::string_view shown,
                        std::span<const std::string_view> migrations = Migrations());

/// Inside a transaction that writes.
void Migrate(Connection& connection, std::string_view shown,
             std::span<const std::string_view> migrations = Migrations());

/// Replaces all rows of one catalog by those of another. `relocate` gets each stored location.
void CopyTables(Connection& from, Connection& to,
                const std::function<std::string(const std::string&)>& relocate);

}  // namespace fluvial::catalog
