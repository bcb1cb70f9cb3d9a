#pragma once

#include "log/log_actions.h"
#include "server/call.h"

// What a server asks of a client's commit, besides its keys. Nothing that it says is trusted.

namespace fluvial::server {

/// Parses it, and throws unless it has a plain form, the user's name and about the right time.
LogActions ParseOfferedCommit(const std::string& bytes, const std::string& user,
                              std::int64_t arrival_millis, const TableContext& context,
                              const TableState& previous);

/// Throws unless the user may make these changes to what the table is.
void RequireMayDefine(Call& call, const catalog::TableRecord& table, const LogActions& actions,
                      const TableState& previous, const TableState& next);

/// Throws unless the files that it adds lie whole in the table's folder, and those that it removes
/// are in the table. Makes the new ones durable.
void RequireSoundFiles(const TableContext& context, const LogActions& actions,
                       const TableState& previous, const TableState& next);

}  // namespace fluvial::server
