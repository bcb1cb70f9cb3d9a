#include "columnar/chunk_pages.h"

#include <algorithm>
#include <cstring>

#include "columnar/page_codecs.h"
#include "columnar/thrift.h"

namespace fluvial {
namespace {

/// Statistics make a header long, and writers keep them to about 4 KiB each.
constexpr std::int64_t kMaxPageHeaderBytes = 10 << 10;
constexpr std::int64_t kMaxUnpackedPageBytes = 64 << 20;

// The numbers of parquet.thrift.
namespace page_kind {
enum : std::uint8_t { kData = 0, kDictionary = 2, kDataV2 = 3 };
}
namespace page_encoding {
enum : std::uint8_t { kPlain = 0, kPlainDictionary = 2, kRuns = 3, kRunsOfIndices = 8 };
}
namespace page_field {
enum : std::uint8_t { kKind = 1, kSize, kStoredSize, kChecksum, kData, kDictionary = 7, kDataV2 };
}
namespace page_v1_field {
enum : std::uint8_t { kCount = 1, kEncoding, kLevelEncoding };
}
namespace page_v2_field {
enum : std::uint8_t { kCount = 1, kEncoding = 4, kLevelBytes, kRepetitionBytes, kIsCompressed };
}

std::int64_t SizeInPageHeader(ThriftValue& header, int field) {
  const std::int64_t size = header.At(field).number();
  RequireOfChunk(size >= 0 && size <= INT32_MAX);
  return size;
}

bool IsDictionaryEncoding(std::int64_t encoding) {
  if (encoding == page_encoding::kPlain) return false;
  RequireOfChunk(encoding == page_encoding::kPlainDictionary ||
                 encoding == page_encoding::kRunsOfIndices);
  return true;
}

}  // namespace

ChunkPages::ChunkPages(ArrowInput& input, ByteRange chunk, arrow::Compression::type compression,
                       bool has_levels, std::int64_t read_bytes)
    : input_(input),
      rest_(chunk),
      compression_(compression),
      has_levels_(has_levels),
      read_bytes_(read_bytes) {}

ChunkPages::Page ChunkPages::Next() {
  const PageBytes start = Peek(kMaxPageHeaderBytes);
  std::string_view unread(reinterpret_cast<const char*>(start.data()), start.size());
  ThriftValue header = ThriftValue::TakeStruct(unread);
  rest_.start += std::ssize(start) - std::ssize(unread);
  const std::int64_t size = SizeInPageHeader(header, page_field::kSize);
  const std::int64_t stored_size = SizeInPageHeader(header, page_field::kStoredSize);
  RequireOfChunk(size <= kMaxUnpackedPageBytes && stored_size <= rest_.size());
  const PageBytes stored = Peek(stored_size);
  rest_.start += stored_size;
  if (ThriftValue* checksum = header.Find(page_field::kChecksum))
    RequireOfChunk(static_cast<std::uint32_t>(checksum->number()) == PageChecksum(stored));

  Page page;
  const std::int64_t kind = header.At(page_field::kKind).number();
  std::size_t level_bytes = 0;
  if (kind == page_kind::kDataV2) {
    ThriftValue& data = header.At(page_field::kDataV2);
    page.count = SizeInPageHeader(data, page_v2_field::kCount);
    page.has_indices = IsDictionaryEncoding(data.At(page_v2_field::kEncoding).number());
    level_bytes = SizeInPageHeader(data, page_v2_field::kLevelBytes);
    RequireOfChunk(data.At(page_v2_field::kRepetitionBytes).number() == 0);
    const ThriftValue* is_compressed = data.Find(page_v2_field::kIsCompressed);
    page.values =
        Unpack(stored, level_bytes, size, is_compressed == nullptr || !is_compressed->is_false());
  } else {
    page.is_dictionary = kind == page_kind::kDictionary;
    RequireOfChunk(page.is_dictionary || kind == page_kind::kData);
    ThriftValue& data = header.At(page.is_dictionary ? page_field::kDictionary : page_field::kData);
    page.count = SizeInPageHeader(data, page_v1_field::kCount);
    page.has_indices =
        IsDictionaryEncoding(data.At(page_v1_field::kEncoding).number()) && !page.is_dictionary;
    page.values = Unpack(stored, 0, size, true);
    if (has_levels_ && !page.is_dictionary) {
      std::uint32_t length = 0;
      RequireOfChunk(data.At(page_v1_field::kLevelEncoding).number() == page_encoding::kRuns &&
                     page.values.size() >= sizeof length);
      std::memcpy(&length, page.values.data(), sizeof length);
      page.values = page.values.subspan(sizeof length);
      level_bytes = length;
    }
  }
  RequireOfChunk(level_bytes <= page.values.size());
  page.levels = page.values.first(level_bytes);
  page.values = page.values.subspan(level_bytes);
  return page;
}

PageBytes ChunkPages::Peek(std::int64_t size) {
  size = std::min(size, rest_.size());
  if (size == 0) return {};
  if (!window_ || rest_.start + size > window_start_ + window_->size()) {
    // With the next header, so that a page takes one read.
    const std::int64_t wanted =
        std::min(std::max(size + kMaxPageHeaderBytes, read_bytes_), rest_.size());
    window_.reset();
    window_ = Unwrap(input_.ReadAt(rest_.start, wanted));
    window_start_ = rest_.start;
    RequireOfChunk(window_->size() == wanted);
  }
  return {window_->data() + (rest_.start - window_start_), static_cast<std::size_t>(size)};
}

PageBytes ChunkPages::Unpack(PageBytes stored, std::size_t raw_bytes, std::int64_t size,
                             bool is_compressed) {
  RequireOfChunk(raw_bytes <= stored.size() && std::cmp_less_equal(raw_bytes, size));
  const std::int64_t room = size + std::int64_t{kPageSlackBytes};
  if (!page_ || page_->size() < room) page_ = Unwrap(arrow::AllocateBuffer(room));
  const std::span page(page_->mutable_data(), size);
  std::ranges::copy(stored.first(raw_bytes), page.begin());
  const PageBytes packed = stored.subspan(raw_bytes);
  const std::span out = page.subspan(raw_bytes);
  if (!is_compressed || compression_ == arrow::Compression::UNCOMPRESSED || packed.empty()) {
    RequireOfChunk(packed.size() == out.size());
    std::ranges::copy(packed, out.begin());
  } else if (compression_ == arrow::Compression::SNAPPY) {
    RequireOfChunk(DecompressSnappy(packed, out));
  } else {
    if (!codec_)
      codec_ =
          Unwrap(arrow::util::Codec::Create(compression_), ErrorCode::kCorruptData, "no codec");
    const auto unpacked =
        codec_->Decompress(std::ssize(packed), packed.data(), std::ssize(out), out.data());
    RequireOfChunk(unpacked.ok() && *unpacked == std::ssize(out));
  }
  return page;
}

}  // namespace fluvial
