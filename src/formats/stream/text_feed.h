#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/read/text_encoding.h"
#include "formats/stream/byte_feed.h"

namespace fluvial::formats {

/// A place in a text, which counts as UTF-8 with any byte order mark. It is stored in tables, so
/// the meaning of each field must stay.
struct TextPosition {
  std::int64_t bytes = 0;
  std::int64_t line_ends = 0;
  /// The CRC-32 of the first MiB of the text before it, followed by the last MiB of that text.
  std::uint32_t checksum = 0;

  bool operator==(const TextPosition&) const = default;
};

/// The decoded text of a pipe or a growing file, from a position that only moves on.
class TextFeed {
 public:
  TextFeed(const std::string& path, bool follows) : bytes_(path, follows) {}

  const std::string& name() const { return bytes_.name(); }
  bool is_file() const { return bytes_.is_file(); }

  /// Before the first read. A byte order mark overrides it.
  void NameEncoding(std::optional<std::string> encoding) { named_encoding_ = std::move(encoding); }

  /// Known once there is text.
  const std::string& encoding() const { return encoding_; }

  /// What has been read beyond the position.
  std::string_view text() const { return text_; }

  /// As ByteFeed::Read. If the input `ends_for_good`, a last character that is cut is not held
  /// back. Throws kUnsupportedFeature for an input that is not text.
  Arrival Read(std::chrono::milliseconds patience, bool ends_for_good);

  /// Moves the position `size` bytes into text().
  void Consume(std::size_t size);

  std::int64_t bytes() const { return position_; }
  std::int64_t line_ends() const { return line_ends_; }
  TextPosition PositionAfter(std::size_t size) const;

  /// The byte before the position, or at the start a line end.
  char previous() const { return last_.empty() ? '\n' : last_.back(); }

  /// Moves as near to `target` as the text so far allows. A file's middle may be jumped over.
  void SkipToward(const TextPosition& target);

 private:
  void ChooseEncoding();
  std::int64_t CountNewLineEnds(std::string_view text) const;

  ByteFeed bytes_;
  std::optional<std::string> named_encoding_;
  std::string encoding_;
  std::optional<Transcoder> transcoder_;
  std::string undecoded_;
  std::string text_;
  std::int64_t position_ = 0;
  std::int64_t line_ends_ = 0;
  std::string first_;  // The two parts of the checksum.
  std::string last_;
};

}  // namespace fluvial::formats
