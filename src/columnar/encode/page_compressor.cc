#include "columnar/encode/page_compressor.h"

#include <parquet/types.h>

namespace fluvial {
namespace {

/// Snappy compresses this much at a time, so a longer sample would tell no more.
constexpr std::size_t kSnappyWindowBytes = 64 << 10;
/// It must save one byte in so many.
constexpr std::size_t kLeastGainOneIn = 12;
constexpr int kMaxPausePages = 8;

bool GainsEnough(PageBytes plain, PageBytes packed) {
  return packed.size() + plain.size() / kLeastGainOneIn < plain.size();
}

}  // namespace

PageCompressor::PageCompressor(arrow::Compression::type compression, std::optional<int> level)
    : compression_(compression),
      codec_(parquet::GetCodec(compression, arrow::util::CodecOptions(level.value_or(
                                                arrow::util::kUseDefaultCompressionLevel)))) {}

int PageCompressor::codec_number() const {
  switch (compression_) {
    case arrow::Compression::UNCOMPRESSED:
      return 0;
    case arrow::Compression::SNAPPY:
      return 1;
    case arrow::Compression::GZIP:
      return 2;
    case arrow::Compression::BROTLI:
      return 4;
    case arrow::Compression::ZSTD:
      return 6;
    case arrow::Compression::LZ4:
      return 7;
    default:
      Fail(ErrorCode::kBug, "Parquet has no such compression");
  }
}

PageCompressor::Stored PageCompressor::Compress(PageBytes page) {
  if (compression_ != arrow::Compression::SNAPPY || page.empty()) return {{}, Compressed(page)};
  if (const auto packed = SnappyIfItGains(page)) return {{}, *packed};
  out_.Resize(0);
  out_.Append(SnappyLiteralStart(page.size()));
  return {out_.bytes(), page};
}

PageBytes PageCompressor::Compressed(PageBytes bytes) {
  if (!codec_) return bytes;
  const std::int64_t room = codec_->MaxCompressedLen(std::ssize(bytes), bytes.data());
  out_.Resize(0);
  out_.Resize(Unwrap(codec_->Compress(std::ssize(bytes), bytes.data(), room, out_.Room(room))));
  return out_.bytes();
}

std::optional<PageBytes> PageCompressor::SnappyIfItGains(PageBytes page) {
  if (untried_pages_left_ > 0) {
    --untried_pages_left_;
    return std::nullopt;
  }
  bool may_gain = last_gained_ || page.size() < 2 * kSnappyWindowBytes;
  if (!may_gain) {
    const PageBytes sample = page.subspan(page.size() / 2, kSnappyWindowBytes);
    may_gain = GainsEnough(sample, Compressed(sample));
  }
  const PageBytes packed = may_gain ? Compressed(page) : page;
  last_gained_ = GainsEnough(page, packed);
  if (last_gained_) {
    pause_pages_ = 0;
    return packed;
  }
  // A page of few bytes, as of nulls, says nothing of the others.
  if (page.size() < kSnappyWindowBytes / 16) return std::nullopt;
  untried_pages_left_ = pause_pages_ = std::min(2 * pause_pages_ + 1, kMaxPausePages);
  return std::nullopt;
}

}  // namespace fluvial
