#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/batch_source.h"
#include "fluvial/files.h"
#include "protocol/schema.h"

namespace fluvial::formats {

/// ReadFiles, for use inside the library. `table` stands for `options.table`, which is not looked
/// at, and may be null.
std::unique_ptr<BatchSource> ReadRowsFromFiles(std::span<const std::string> paths,
                                               const ReadFileOptions& options, const Schema* table);

}  // namespace fluvial::formats
