#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <arrow/util/compression.h>

#include "columnar/arrow_input.h"

namespace fluvial {

using PageBytes = std::span<const std::uint8_t>;

/// Throws kCorruptData unless `holds`: the chunk is damaged, or of a kind that is left to Arrow.
inline void RequireOfChunk(bool holds) {
  if (!holds) [[unlikely]]
    Fail(ErrorCode::kCorruptData, "a column chunk is not as expected");
}

/// Walks the pages of a column that is not nested, checks them, and decompresses them.
class ChunkPages {
 public:
  /// Its bytes last until the next page, and kPageSlackBytes may be read after them.
  struct Page {
    bool is_dictionary = false;
    /// Whether the values are indices into the dictionary. If not, they are plain.
    bool has_indices = false;
    /// Nulls included.
    std::int64_t count = 0;
    /// Runs of 1 for a value and 0 for a null.
    PageBytes levels;
    PageBytes values;
  };

  /// It reads at least `read_bytes` at a time.
  ChunkPages(ArrowInput& input, ByteRange chunk, arrow::Compression::type compression,
             bool has_levels, std::int64_t read_bytes);

  /// Throws kCorruptData as RequireOfChunk does, also if there is none.
  Page Next();

 private:
  /// As many of the next `size` bytes as the chunk has.
  PageBytes Peek(std::int64_t size);
  /// The first `raw_bytes` are not compressed.
  PageBytes Unpack(PageBytes stored, std::size_t raw_bytes, std::int64_t size, bool is_compressed);

  ArrowInput& input_;
  ByteRange rest_;
  const arrow::Compression::type compression_;
  const bool has_levels_;
  const std::int64_t read_bytes_;
  std::unique_ptr<arrow::util::Codec> codec_;
  BufferPtr window_;
  std::int64_t window_start_ = 0;
  BufferPtr page_;
};

}  // namespace fluvial
