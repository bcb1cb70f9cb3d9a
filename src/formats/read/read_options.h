#pragma once

#include <span>
#include <string>

#include "fluvial/files.h"

// Both throw kInvalidArgument.

namespace fluvial::formats {

void ValidateReadOptions(std::span<const std::string> paths, const ReadFileOptions& options);

/// Refuses an option that applies to none of the files, and so would be ignored.
void RequireOptionsApply(const ReadFileOptions& options, bool has_csv, bool has_text);

}  // namespace fluvial::formats
