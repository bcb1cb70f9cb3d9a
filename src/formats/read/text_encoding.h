#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/read/input_file.h"
#include "formats/read/notices.h"

namespace fluvial::formats {

inline constexpr std::string_view kUtf8 = "UTF-8";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The encoding of a text that starts with `head`: by its byte order mark, or else `given`, or else
/// UTF-8 or UTF-16.
std::string DetectEncoding(std::string_view head, const std::optional<std::string>& given);

/// Turns text into UTF-8, a piece at a time.
class Transcoder {
 public:
  /// Throws kInvalidArgument for an unknown encoding.
  explicit Transcoder(const std::string& encoding);

  /// Moves `input` to the end of `output`. An incomplete last character stays, unless `is_last`.
  /// What cannot be decoded becomes a byte that is not UTF-8.
  void Convert(std::string& input, bool is_last, std::string& output);

 private:
  std::unique_ptr<void, int (*)(void*)> converter_;
};

struct DecodedText {
  /// UTF-8 without a byte order mark. It is not validated: what cannot be decoded comes as a byte
  /// that is not UTF-8, to be reported by whoever knows its line.
  std::unique_ptr<ByteReader> reader;
  std::string encoding;
};

/// Decodes as DetectEncoding says. Throws kInvalidArgument for an unknown encoding.
DecodedText OpenAsText(const InputFile& file, const std::optional<std::string>& encoding);

/// The encoding that the options name, unless the file is plainly UTF-8: one name serves all the
/// files, and most encodings would take any bytes.
std::optional<std::string> ChooseEncoding(const InputFile& file, const ReadFileOptions& options,
                                          Notices& notices);

}  // namespace fluvial::formats
