#include "formats/stream/text_feed.h"

#include <algorithm>

#include <zlib.h>

#include "base/error.h"
#include "formats/read/input_file.h"
#include "formats/read/text_blocks.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kChecksummedBytes = 1 << 20;
/// The longest byte order mark, and enough to know a compressed file.
constexpr std::size_t kSignatureBytes = 4;

std::string_view LastBytes(std::string_view text, std::size_t count) {
  return text.substr(text.size() - std::min(text.size(), count));
}

/// Whether more bytes would not change what is made of the encoding, or a record may be whole.
bool ShowsEncoding(std::string_view head) {
  return head.size() >= kChecksummedBytes || head.find_first_of("\r\n}") != std::string_view::npos;
}

}  // namespace

Arrival TextFeed::Read(std::chrono::milliseconds patience, bool ends_for_good) {
  const Arrival arrival = bytes_.Read(undecoded_, patience);
  if (encoding_.empty()) {
    if (arrival != Arrival::kEnd && !ShowsEncoding(undecoded_)) return arrival;
    ChooseEncoding();
  }
  if (transcoder_) {
    transcoder_->Convert(undecoded_, arrival == Arrival::kEnd && ends_for_good, text_);
  } else {
    text_ += undecoded_;
    undecoded_.clear();
  }
  return arrival;
}

void TextFeed::ChooseEncoding() {
  const auto compression = CompressionOf(std::string_view(undecoded_).substr(0, kSignatureBytes));
  if (compression != arrow::Compression::UNCOMPRESSED) {
    Fail(ErrorCode::kUnsupportedFeature,
         "{} is compressed, so it cannot be read as it grows. Pipe it in: {} FILE | fluvial ingest "
         "TABLE --replay --app-id ID.",
         name(), compression == arrow::Compression::GZIP ? "zcat" : "zstdcat");
  }
  encoding_ = DetectEncoding(undecoded_, named_encoding_);
  if (encoding_ != kUtf8) transcoder_.emplace(encoding_);
}

std::int64_t TextFeed::CountNewLineEnds(std::string_view text) const {
  return CountLineEnds(text) - (previous() == '\r' && text.starts_with('\n') ? 1 : 0);
}

void TextFeed::Consume(std::size_t size) {
  const std::string_view passed = text().substr(0, size);
  position_ += std::ssize(passed);
  line_ends_ += CountNewLineEnds(passed);
  first_.append(passed.substr(0, kChecksummedBytes - first_.size()));
  last_.append(LastBytes(passed, kChecksummedBytes));
  last_.erase(0, last_.size() - std::min(last_.size(), kChecksummedBytes));
  text_.erase(0, size);
}

TextPosition TextFeed::PositionAfter(std::size_t size) const {
  const std::string_view passed = text().substr(0, size);
  const std::string_view newest = LastBytes(passed, kChecksummedBytes);
  uLong checksum = 0;
  for (const std::string_view part :
       {std::string_view(first_), passed.substr(0, kChecksummedBytes - first_.size()),
        LastBytes(last_, kChecksummedBytes - newest.size()), newest}) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return {position_ + std::ssize(passed), line_ends_ + CountNewLineEnds(passed),
          static_cast<std::uint32_t>(checksum)};
}

void TextFeed::SkipToward(const TextPosition& target) {
  Consume(std::min<std::size_t>(text_.size(), target.bytes - position_));
  const std::int64_t last_part = target.bytes - static_cast<std::int64_t>(kChecksummedBytes);
  if (is_file() && !transcoder_ && first_.size() == kChecksummedBytes && position_ < last_part) {
    bytes_.Seek(last_part);
    position_ = last_part;
  }
  line_ends_ = target.line_ends;
}

}  // namespace fluvial::formats
