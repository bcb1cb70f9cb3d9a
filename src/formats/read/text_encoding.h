#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/read/input_file.h"
#include "formats/read/notices.h"

namespace fluvial::formats {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct DecodedText {
  /// UTF-8 without a byte order mark. It is not validated: what cannot be decoded comes as a byte
  /// that is not UTF-8, to be reported by whoever knows its line.
  std::unique_ptr<ByteReader> reader;
  std::string encoding;
};

/// Decodes by the byte order mark, or else by `encoding`, or else as UTF-8 or UTF-16. Throws
/// kInvalidArgument for an unknown encoding.
DecodedText OpenAsText(const InputFile& file, const std::optional<std::string>& encoding);

/// The encoding that the options name, unless the file is plainly UTF-8: one name serves all the
/// files, and most encodings would take any bytes.
std::optional<std::string> ChooseEncoding(const InputFile& file, const ReadFileOptions& options,
                                          Notices& notices);

}  // namespace fluvial::formats
