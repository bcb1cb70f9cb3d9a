#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/read/text_encoding.h"

namespace fluvial::formats {

/// The longest CSV row or JSON object.
inline constexpr std::size_t kMaxRecordBytes = 64 << 20;

/// Counts LF, CRLF and CR.
std::int64_t CountLineEnds(std::string_view text);

/// Removes the Ctrl-Z with which DOS programs end a file.
inline void DropEndOfFileMark(std::string& text) {
  while (text.ends_with('\x1A')) text.pop_back();
}

/// A stretch of a text file that holds whole records, and so can be parsed on its own.
struct TextBlock {
  std::string text;
  std::int64_t first_line = 1;
  std::int64_t first_column = 1;  ///< In characters.
  bool is_first = false;
  bool is_last = false;
  /// No record ended within kMaxRecordBytes. Parsing it tells whether a syntax error is the cause.
  bool is_cut_short = false;
  std::int64_t stored_bytes_read = 0;
};

/// "FILE, line 3, column 17", of a position in the block.
std::string DescribePosition(std::string_view file, const TextBlock& block, std::size_t position);

/// Throws kInvalidInput, naming the position, unless the block's first `size` bytes are UTF-8.
void RequireUtf8(std::string_view file, std::string_view encoding, const TextBlock& block,
                 std::size_t size = std::string::npos);

/// Finds where records end.
class RecordCutter {
 public:
  virtual ~RecordCutter() = default;

  /// The size of a run of whole records at the start of `text`, or 0 if the first is incomplete.
  /// Where a record can be short yet have many columns, the run has no more than `max_records`.
  virtual std::size_t FindCut(std::string_view text, std::int64_t max_records) const = 0;
};

/// Cuts a text file into blocks.
class BlockReader {
 public:
  /// Starts `skipped_bytes` into the text, which is the start of line `first_line`.
  BlockReader(DecodedText text, std::size_t skipped_bytes, std::int64_t first_line,
              std::size_t block_bytes);

  /// Absent after the last block.
  std::optional<TextBlock> Next(const RecordCutter& cutter, std::int64_t max_records);

 private:
  void Advance(std::string_view text);

  DecodedText text_;
  std::size_t block_bytes_;
  std::string buffer_;
  std::int64_t line_;
  std::int64_t column_ = 1;
  bool is_first_ = true;
  bool ended_ = false;
};

}  // namespace fluvial::formats
