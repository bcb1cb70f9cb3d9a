#pragma once

#include <string>
#include <string_view>

// A commit that Fluvial writes starts with a checksum of the rest of it. The version checksum has
// only totals, which a changed partition value or bound leaves as they were.

namespace fluvial {

/// The field of commitInfo that holds it.
inline constexpr const char* kCommitChecksumField = "fluvialChecksum";

/// `commit` starts with a commitInfo that has fields, but not that one.
std::string WithCommitChecksum(std::string commit);

bool HasCommitChecksum(std::string_view commit);

/// False if the text has no checksum.
bool BreaksCommitChecksum(std::string_view commit);

}  // namespace fluvial
