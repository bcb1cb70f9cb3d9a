#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include <parquet/metadata.h>

#include "columnar/arrow_input.h"
#include "columnar/thrift.h"

namespace fluvial {

/// Statistics make a header long, and most writers keep them to about 4 KiB each.
inline constexpr std::int64_t kLongPageHeaderBytes = 10 << 10;

/// Where a chunk lies. Absent if the footer puts it outside the file.
std::optional<ByteRange> RangeOfChunk(const parquet::ColumnChunkMetaData& chunk,
                                      std::int64_t file_size);

/// Of a size or a count. Throws kCorruptData.
std::int64_t SizeInPageHeader(ThriftValue& header, int field);

/// Moves `rest`, which starts with `bytes`, past the header there. Throws kCorruptData.
ThriftValue TakePageHeader(std::string_view bytes, ByteRange& rest);

struct ListedPage {
  std::int64_t end;
  /// Nulls included. Absent unless it is a page of data.
  std::optional<std::int64_t> values;
};

struct ChunkListing {
  std::deque<ListedPage> pages;
  /// False is a cause for doubt, but no proof of damage.
  bool has_footers_encodings = true;
};

/// Reads all headers of a chunk's pages. Parquet has no checksum for them, and one wrong count
/// shifts every later row, so this throws kCorruptData unless the counts add up to the footer's,
/// and the headers have the checksum that the file's seal gives, if it has one.
ChunkListing ListPages(ArrowInput& input, const parquet::ColumnChunkMetaData& chunk,
                       std::optional<std::uint32_t> sealed);

}  // namespace fluvial
