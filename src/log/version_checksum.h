#pragma once

#include <string>
#include <string_view>

#include "log/table_state.h"

// The `.crc` file beside a commit: totals of the table at that version.

namespace fluvial {

std::string ChecksumJson(const TableState& state, std::string_view transaction_id);

/// Throws kChecksumMismatch, naming `location` and the difference. A checksum that cannot be read
/// says nothing: it is written without a sync, after its commit.
void VerifyChecksum(const TableState& state, std::string_view json, std::string_view location);

}  // namespace fluvial
