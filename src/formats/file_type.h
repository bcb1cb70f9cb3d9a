#pragma once

#include <optional>
#include <string_view>

#include <arrow/util/type_fwd.h>

#include "fluvial/files.h"

namespace fluvial::formats {

/// The path that means standard input or output.
inline constexpr std::string_view kStandardStream = "-";

struct FileType {
  std::optional<FileFormat> format;
  arrow::Compression::type compression = arrow::Compression::UNCOMPRESSED;
};

/// What the extensions of a path say, in any letter case.
FileType FileTypeOfPath(std::string_view path);

}  // namespace fluvial::formats
