#include "formats/read/text_blocks.h"

#include <algorithm>
#include <ranges>

#include <utf8proc.h>

#include "base/error.h"
#include "base/text.h"

namespace fluvial::formats {
namespace {

/// The last block has at least this much, so that it holds all of a footer.
constexpr std::size_t kTailBytes = 16 << 10;

/// The column that follows `text`, which starts at `first_column`.
std::int64_t ColumnAfter(std::string_view text, std::int64_t first_column) {
  std::int64_t characters = 0;
  for (const char c : text | std::views::reverse) {
    if (c == '\n' || c == '\r') return characters + 1;
    if (!IsUtf8Continuation(c)) ++characters;
  }
  return first_column + characters;
}

}  // namespace

std::int64_t CountLineEnds(std::string_view text) {
  std::int64_t count = 0;
  for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
    ++count;
  }
  for (auto at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (at + 1 == text.size() || text[at + 1] != '\n') ++count;
  }
  return count;
}

std::string DescribePosition(std::string_view file, const TextBlock& block, std::size_t position) {
  const std::string_view before = std::string_view(block.text).substr(0, position);
  return std::format("{}, line {}, column {}", file, block.first_line + CountLineEnds(before),
                     ColumnAfter(before, block.first_column));
}

void RequireUtf8(std::string_view file, std::string_view encoding, const TextBlock& block,
                 std::size_t size) {
  const std::string_view text = std::string_view(block.text).substr(0, size);
  if (IsValidUtf8(text)) return;
  std::size_t position = 0;
  while (true) {
    utf8proc_int32_t code_point = 0;
    const auto bytes =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data() + position),
                         std::ssize(text) - static_cast<std::ptrdiff_t>(position), &code_point);
    if (bytes <= 0) break;
    position += bytes;
  }
  Fail(ErrorCode::kInvalidInput,
       "{}: the text is not valid {}. Name the file's encoding with --encoding, such as "
       "Windows-1252, GBK or Shift_JIS.",
       DescribePosition(file, block, position), encoding);
}

BlockReader::BlockReader(DecodedText text, std::size_t skipped_bytes, std::int64_t first_line,
                         std::size_t block_bytes)
    : text_(std::move(text)), block_bytes_(block_bytes), line_(first_line) {
  text_.reader->Fill(buffer_, skipped_bytes);
  buffer_.clear();
}

std::optional<TextBlock> BlockReader::Next(const RecordCutter& cutter, std::int64_t max_records) {
  if (ended_) return std::nullopt;
  TextBlock block{
      .first_line = line_, .first_column = column_, .is_first = std::exchange(is_first_, false)};
  std::size_t cut = 0;
  for (std::size_t size = block_bytes_; cut == 0; size = std::min(2 * size, kMaxRecordBytes)) {
    const bool has_more = text_.reader->Fill(buffer_, size + kTailBytes);
    cut = cutter.FindCut(std::string_view(buffer_).substr(0, size), max_records);
    if (!has_more && (cut == 0 || buffer_.size() - cut < kTailBytes)) {
      cut = buffer_.size();
      block.is_last = true;
      break;
    }
    if (cut == 0 && size == kMaxRecordBytes) {
      for (cut = size; cut > size - 3 && IsUtf8Continuation(buffer_[cut]);) --cut;
      block.is_cut_short = true;
    }
  }
  ended_ = block.is_last || block.is_cut_short;
  // Whichever part is smaller is the one that is copied.
  if (cut < buffer_.size() / 2) {
    block.text = buffer_.substr(0, cut);
    buffer_.erase(0, cut);
  } else {
    block.text = std::exchange(buffer_, buffer_.substr(cut));
    block.text.resize(cut);
  }
  if (block.is_last) DropEndOfFileMark(block.text);
  block.stored_bytes_read = text_.reader->stored_bytes_read();
  Advance(block.text);
  return block;
}

void BlockReader::Advance(std::string_view text) {
  line_ += CountLineEnds(text);
  column_ = ColumnAfter(text, column_);
}

}  // namespace fluvial::formats
