#pragma once

#include "storage/served/server_client.h"

// To a server's clients, a table's location is "URL/tables/ID". Where it really lies is the
// server's business.

namespace fluvial {

/// The most of a file that one request brings.
inline constexpr std::int64_t kMaxServedReadBytes = 16 << 20;
inline constexpr const char* kFileSizeHeader = "x-file-size";

std::string ServedLocation(std::string_view url, std::int64_t table_id);
/// These throw kInvalidArgument.
std::int64_t ServedTableId(std::string_view location);
/// "/tables/ID".
std::string RouteOfServedTable(std::string_view location);

/// The files of one table. It can add a data file, and replace or delete none, so Discard leaves
/// the file for a vacuum.
std::shared_ptr<Store> MakeServedStore(std::shared_ptr<ServerClient> client, std::string location);
std::shared_ptr<Store> MakeServedStore(std::string_view location,
                                       const std::map<std::string, std::string>& options,
                                       const std::shared_ptr<Environment>& environment);

}  // namespace fluvial
