#pragma once

#include <memory>

#include "base/batch_source.h"
#include "formats/read/input_file.h"

namespace fluvial::formats {

/// The rows of a Parquet or Arrow file, in the file's own types.
std::unique_ptr<BatchSource> ReadColumnarFile(const InputFile& file, const Control& control);

}  // namespace fluvial::formats
