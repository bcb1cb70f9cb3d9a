#include "storage/object/object_input.h"

#include <algorithm>

#include "base/text.h"
#include "base/work_queue.h"

namespace fluvial {
namespace {

/// Up to this size the bytes take less time than a second request would.
constexpr std::int64_t kWholeObjectBytes = 2 << 20;
/// Holds the footer of nearly any Parquet file.
constexpr std::int64_t kObjectTailBytes = 256 << 10;
/// One connection carries under 100 MB a second.
constexpr std::int64_t kMaxGetBytes = 16 << 20;
constexpr int kMaxGetsOfOneRead = 8;

struct ContentRange {
  std::int64_t offset = 0;
  std::int64_t length = 0;
  std::int64_t total = 0;
};

/// Of "bytes 0-99/1000", or of a server that sends the whole object.
std::optional<ContentRange> ContentRangeOf(const HttpResponse& response) {
  if (response.status != 206) {
    const auto length = ParseNumber<std::int64_t>(response.Header("content-length"));
    return length.transform([](std::int64_t all) { return ContentRange{0, all, all}; });
  }
  const std::string_view text = response.Header("content-range");
  const auto number = [&](char before, char after) {
    const std::string_view rest = text.substr(text.find(before) + 1);
    return ParseNumber<std::int64_t>(rest.substr(0, rest.find(after)));
  };
  const auto first = number(' ', '-');
  const auto last = number('-', '/');
  const auto total = number('/', ' ');
  if (!first || !last || !total || *first > *last || *last >= *total) return std::nullopt;
  return ContentRange{*first, *last - *first + 1, *total};
}

class ObjectInput final : public ReadableFile {
 public:
  ObjectInput(std::shared_ptr<Bucket> bucket, std::string key,
              std::optional<std::int64_t> expected_size)
      : bucket_(std::move(bucket)), key_(std::move(key)) {
    // The size is the answer's. If the expected one lies past the end, the start is read instead.
    if (const std::int64_t size = expected_size.value_or(0);
        size > kWholeObjectBytes && FetchWindow(size - kObjectTailBytes, kObjectTailBytes))
      return;
    FetchWindow(0, kWholeObjectBytes);
  }

  std::int64_t size() const override { return size_; }

  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    if (offset < 0 || offset >= size_) return 0;
    out = out.first(std::min(std::ssize(out), size_ - offset));
    const std::int64_t length = std::ssize(out);
    if (offset >= window_offset_ && offset - window_offset_ < std::ssize(window_)) {
      const std::size_t copied = window_.copy(out.data(), out.size(), offset - window_offset_);
      out = out.subspan(copied);
      offset += static_cast<std::int64_t>(copied);
    }
    const std::int64_t pieces = (std::ssize(out) + kMaxGetBytes - 1) / kMaxGetBytes;
    ParallelFor(pieces, kMaxGetsOfOneRead, [&](std::size_t piece) {
      const std::int64_t start = static_cast<std::int64_t>(piece) * kMaxGetBytes;
      Fetch(offset + start, out.subspan(start, std::min(kMaxGetBytes, std::ssize(out) - start)));
    });
    return length;
  }

 private:
  HttpResponse Get(std::int64_t offset, std::int64_t length, std::span<char> sink) const {
    const std::string range = std::format("bytes={}-{}", offset, offset + (length - 1));
    return bucket_->Call({"read", key_}, {.key = key_, .headers = {{"range", range}}, .sink = sink},
                         {416});
  }

  /// False if the object ends before `offset`.
  bool FetchWindow(std::int64_t offset, std::int64_t length) {
    HttpResponse response = Get(offset, length, {});
    if (!response.ok()) return false;
    const auto range = ContentRangeOf(response);
    if (!range || range->length != std::ssize(response.body)) FailAsWrongRange();
    size_ = range->total;
    tag_ = TagOfEtag(response.Header("etag"));
    window_offset_ = range->offset;
    window_ = std::move(response.body);
    return true;
  }

  void Fetch(std::int64_t offset, std::span<char> out) const {
    const HttpResponse response = Get(offset, std::ssize(out), out);
    // Two writers' checkpoints of one version have one name, and need not have the same bytes.
    if (!response.ok() || TagOfEtag(response.Header("etag")) != tag_) {
      Fail(ErrorCode::kFileNotFound,
           "cannot read {}: it was replaced while it was read. Try again.",
           bucket_->LocationOfKey(key_));
    }
    const auto range = ContentRangeOf(response);
    if (!range || range->offset != offset || response.sunk_bytes != std::ssize(out))
      FailAsWrongRange();
  }

  [[noreturn]] void FailAsWrongRange() const {
    Fail(ErrorCode::kStorageFailure,
         "cannot read {}: the store does not send the range of bytes that is asked for. Check the "
         "endpoint and any proxy.",
         bucket_->LocationOfKey(key_));
  }

  std::shared_ptr<Bucket> bucket_;
  std::string key_;
  std::int64_t size_ = 0;
  std::string tag_;
  /// What came with the first request.
  std::int64_t window_offset_ = 0;
  std::string window_;
};

}  // namespace

std::unique_ptr<ReadableFile> OpenObject(std::shared_ptr<Bucket> bucket, std::string key,
                                         std::optional<std::int64_t> expected_size) {
  return std::make_unique<ObjectInput>(std::move(bucket), std::move(key), expected_size);
}

}  // namespace fluvial
