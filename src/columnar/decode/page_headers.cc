#include "columnar/decode/page_headers.h"

#include <algorithm>
#include <map>

#include "columnar/parquet_fields.h"
#include "columnar/seal.h"

namespace fluvial {
namespace {

constexpr std::int64_t kUsualPageHeaderBytes = 256;
/// Arrow's limit.
constexpr std::int64_t kMaxPageHeaderBytes = 16 << 20;
constexpr std::int64_t kMaxPageHeaderValues = 1024;
/// Early versions of parquet-mr left the dictionary's header out of a chunk's size.
constexpr std::int64_t kUncountedChunkBytes = 100;

/// Moves the start of `rest` past it, and adds its bytes to `headers`.
ThriftValue ReadPageHeader(ArrowInput& input, ByteRange& rest, std::string& headers) {
  // The first tries stay within the chunk, which is all that may have been fetched.
  for (const std::int64_t size :
       {std::min(kUsualPageHeaderBytes, rest.size()), std::min(kLongPageHeaderBytes, rest.size()),
        std::min(kMaxPageHeaderBytes, input.size() - rest.start)}) {
    if (size <= 0) continue;
    const BufferPtr bytes = Unwrap(input.ReadAt(rest.start, size));
    try {
      const std::int64_t start = rest.start;
      ThriftValue header = TakePageHeader(std::string_view(*bytes), rest);
      headers += std::string_view(*bytes).substr(0, rest.start - start);
      return header;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorruptData) throw;
    }
  }
  Fail(ErrorCode::kCorruptData, "a page's header is malformed");
}

/// `pages` counts the pages of data by their encoding.
bool HasFootersEncodings(std::map<std::int64_t, std::int64_t> pages,
                         const parquet::ColumnChunkMetaData& chunk) {
  if (chunk.encoding_stats().empty()) return true;
  for (const parquet::PageEncodingStats& some : chunk.encoding_stats()) {
    if (some.page_type != parquet::PageType::DICTIONARY_PAGE) pages[some.encoding] -= some.count;
  }
  return std::ranges::all_of(pages, [](const auto& left) { return left.second <= 0; });
}

}  // namespace

std::optional<ByteRange> RangeOfChunk(const parquet::ColumnChunkMetaData& chunk,
                                      std::int64_t file_size) {
  std::int64_t start = chunk.data_page_offset();
  if (chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0)
    start = std::min(start, chunk.dictionary_page_offset());
  const std::int64_t size = chunk.total_compressed_size();
  if (start < 0 || size <= 0 || size > file_size - start) return std::nullopt;
  return ByteRange{start, start + size};
}

std::int64_t SizeInPageHeader(ThriftValue& header, int field) {
  const std::int64_t size = header.At(field).number();
  if (size < 0 || size > INT32_MAX) Fail(ErrorCode::kCorruptData, "a page's header is malformed");
  return size;
}

ThriftValue TakePageHeader(std::string_view bytes, ByteRange& rest) {
  std::string_view unread = bytes;
  ThriftValue header = ThriftValue::TakeStruct(unread, kMaxPageHeaderValues);
  rest.start += std::ssize(bytes) - std::ssize(unread);
  return header;
}

ChunkListing ListPages(ArrowInput& input, const parquet::ColumnChunkMetaData& chunk,
                       std::optional<std::uint32_t> sealed) {
  ChunkListing listing;
  // Arrow says what is wrong with such a chunk.
  const std::optional<ByteRange> range = RangeOfChunk(chunk, input.size());
  if (!range || chunk.crypto_metadata()) return listing;
  std::map<std::int64_t, std::int64_t> encodings;
  std::int64_t values = 0;
  std::string headers;
  for (ByteRange rest = *range;
       sealed ? rest.size() > 0
              : values < chunk.num_values() && rest.size() + kUncountedChunkBytes > 0;) {
    ThriftValue header = ReadPageHeader(input, rest, headers);
    rest.start += SizeInPageHeader(header, page_field::kStoredSize);
    ListedPage& page = listing.pages.emplace_back(rest.start);
    const std::int64_t kind = header.At(page_field::kKind).number();
    if (kind == page_kind::kData) {
      page.values = SizeInPageHeader(header.At(page_field::kData), page_v1_field::kCount);
      ++encodings[header.At(page_field::kData).At(page_v1_field::kEncoding).number()];
    } else if (kind == page_kind::kDataV2) {
      page.values = SizeInPageHeader(header.At(page_field::kDataV2), page_v2_field::kCount);
      ++encodings[header.At(page_field::kDataV2).At(page_v2_field::kEncoding).number()];
    }
    values += page.values.value_or(0);
  }
  if (sealed && *sealed != SealChecksum(headers))
    Fail(ErrorCode::kCorruptData, "the headers of a column's pages do not match their checksum");
  if (values != chunk.num_values())
    Fail(ErrorCode::kCorruptData, "a column's pages do not have the values that the footer gives");
  listing.has_footers_encodings = HasFootersEncodings(std::move(encodings), chunk);
  return listing;
}

}  // namespace fluvial
