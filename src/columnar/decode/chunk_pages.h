#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include <arrow/util/compression.h>

#include "columnar/decode/page_headers.h"
#include "columnar/page_bytes.h"
#include "columnar/parquet_fields.h"

namespace fluvial {

/// Throws kCorruptData unless `holds`: the chunk is damaged, or of a kind that is left to Arrow.
inline void RequireOfChunk(bool holds) {
  if (!holds) [[unlikely]]
    Fail(ErrorCode::kCorruptData, "a column chunk is not as expected");
}

/// Drops them from the start of `bytes`.
inline PageBytes TakeBytes(PageBytes& bytes, std::size_t size) {
  RequireOfChunk(size <= bytes.size());
  return std::exchange(bytes, bytes.subspan(size)).first(size);
}

inline std::uint64_t TakeVarint(PageBytes& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    RequireOfChunk(shift < 64);
    const std::uint8_t byte = TakeBytes(bytes, 1)[0];
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

/// Walks the pages of a column that is not nested, checks them, and decompresses them.
class ChunkPages {
 public:
  /// Its bytes last until the next page, and kPageSlackBytes may be read after them.
  struct Page {
    bool is_dictionary = false;
    /// Neither kRuns nor kPlainDictionary.
    PageEncoding encoding = PageEncoding::kPlain;
    /// Nulls included.
    std::int64_t count = 0;
    /// Runs of 1 for a value and 0 for a null.
    PageBytes levels;
    PageBytes values;
  };

  /// `read_bytes` is the least that is worth reading at a time. Only listed pages can be skipped.
  ChunkPages(ArrowInput& input, ByteRange chunk, arrow::Compression::type compression,
             bool has_levels, std::int64_t read_bytes, std::deque<ListedPage> listed = {});

  bool can_skip() const { return !listed_.empty(); }

  /// Throws kCorruptData as RequireOfChunk does, also if there is none.
  Page Next();

  /// Passes over the next pages while they have at most `max_rows` rows, and returns how many
  /// they had.
  std::int64_t Skip(std::int64_t max_rows);

  /// The dictionary that a skip passed over, once.
  std::optional<ChunkPages> TakePassedDictionary();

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
  /// Those that have not been started.
  std::deque<ListedPage> listed_;
  std::unique_ptr<arrow::util::Codec> codec_;
  BufferPtr window_;
  std::int64_t window_start_ = 0;
  BufferPtr page_;
  std::optional<ByteRange> passed_dictionary_;
};

}  // namespace fluvial
