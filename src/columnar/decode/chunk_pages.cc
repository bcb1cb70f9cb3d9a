#include "columnar/decode/chunk_pages.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "columnar/page_codecs.h"
#include "columnar/thrift.h"

namespace fluvial {
namespace {

constexpr std::int64_t kMaxUnpackedPageBytes = 64 << 20;

PageEncoding EncodingInPageHeader(ThriftValue& header, int field) {
  using enum PageEncoding;
  const std::int64_t number = header.At(field).number();
  for (const PageEncoding known :
       {kPlain, kDeltas, kLengthDeltas, kRunsOfIndices, kPlainDictionary}) {
    if (number == std::to_underlying(known))
      return known == kPlainDictionary ? kRunsOfIndices : known;
  }
  Fail(ErrorCode::kCorruptData, "a page has an unusual encoding");
}

}  // namespace

ChunkPages::ChunkPages(ArrowInput& input, ByteRange chunk, arrow::Compression::type compression,
                       bool has_levels, std::int64_t read_bytes, std::deque<ListedPage> listed)
    : input_(input),
      rest_(chunk),
      compression_(compression),
      has_levels_(has_levels),
      read_bytes_(read_bytes),
      listed_(std::move(listed)) {}

ChunkPages::Page ChunkPages::Next() {
  if (!listed_.empty()) listed_.pop_front();
  const PageBytes start = Peek(kLongPageHeaderBytes);
  ThriftValue header =
      TakePageHeader({reinterpret_cast<const char*>(start.data()), start.size()}, rest_);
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
    page.encoding = EncodingInPageHeader(data, page_v2_field::kEncoding);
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
    page.encoding = EncodingInPageHeader(data, page_v1_field::kEncoding);
    RequireOfChunk(!page.is_dictionary || page.encoding == PageEncoding::kPlain ||
                   page.encoding == PageEncoding::kRunsOfIndices);
    page.values = Unpack(stored, 0, size, true);
    if (has_levels_ && !page.is_dictionary) {
      std::uint32_t length = 0;
      RequireOfChunk(data.At(page_v1_field::kLevelEncoding).number() ==
                         std::to_underlying(PageEncoding::kRuns) &&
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

std::int64_t ChunkPages::Skip(std::int64_t max_rows) {
  std::int64_t skipped = 0;
  for (; !listed_.empty(); listed_.pop_front()) {
    const auto& [end, rows] = listed_.front();
    if (rows > max_rows - skipped) break;
    RequireOfChunk(end <= rest_.end);
    if (!rows) passed_dictionary_ = ByteRange{rest_.start, end};
    skipped += rows.value_or(0);
    rest_.start = end;
  }
  return skipped;
}

std::optional<ChunkPages> ChunkPages::TakePassedDictionary() {
  return std::exchange(passed_dictionary_, std::nullopt).transform([&](ByteRange page) {
    return ChunkPages(input_, page, compression_, has_levels_, read_bytes_);
  });
}

PageBytes ChunkPages::Peek(std::int64_t size) {
  size = std::min(size, rest_.size());
  if (size == 0) return {};
  if (!window_ || rest_.start + size > window_start_ + window_->size()) {
    // With the next header, so that a page takes one read.
    const std::int64_t wanted =
        std::min(std::max(size + kLongPageHeaderBytes, read_bytes_), rest_.size());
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
  if (raw_bytes == 0 && size > 0 && !stored.empty() &&
      stored.data() + stored.size() + kPageSlackBytes <= window_->data() + window_->size()) {
    const bool is_as_it_is =
        !is_compressed || compression_ == arrow::Compression::UNCOMPRESSED
            ? std::ssize(stored) == size
            : compression_ == arrow::Compression::SNAPPY && IsOneSnappyLiteral(stored, size);
    if (is_as_it_is) return stored.last(size);
  }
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
