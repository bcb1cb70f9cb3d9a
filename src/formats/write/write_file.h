#pragma once

#include <cstdint>
#include <string>

#include "base/batch_source.h"
#include "fluvial/files.h"

namespace fluvial::formats {

/// WriteFile, for rows inside the library.
std::int64_t WriteRowsToFile(BatchSource& rows, const std::string& path,
                             const WriteFileOptions& options);

}  // namespace fluvial::formats
