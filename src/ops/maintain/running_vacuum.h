#pragma once

#include <span>

#include "log/table_log.h"

namespace fluvial {

// Among the parameters of a vacuum's start.
inline constexpr const char* kDefaultRetentionParameter = "defaultRetentionMillis";
inline constexpr const char* kGivenRetentionParameter = "specifiedRetentionMillis";

/// Equal for the actions that add and remove the same rows of the same file.
std::string LogicalFileId(std::string_view path,
                          const std::optional<DeletionVectorDescriptor>& vector);

/// For a commit that brings back these removed files. Throws kConcurrentDeleteRead if a vacuum that
/// began by the version of `current`, and has not ended, may be deleting one. Later vacuums are
/// left to the conflict check: see Change::revives_files.
void RequireNoVacuumOf(std::span<const FileAction> files, const TableContext& context,
                       const TableState& current);

}  // namespace fluvial
