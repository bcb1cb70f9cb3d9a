#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "log/table_context.h"
#include "log/table_state.h"

// The `.crc` file beside a commit: totals of the table at that version.

namespace fluvial {

std::string ChecksumJson(const TableState& state, std::string_view transaction_id);

/// Throws kChecksumMismatch, naming the file and the difference, or returns a notice where the
/// difference cannot hide a row. A checksum that is missing or cannot be read says nothing: it is
/// written after its commit, without a sync.
std::optional<std::string> VerifyChecksum(const TableContext& context, const TableState& state);

}  // namespace fluvial
