#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fluvial::expr {

/// One of Spark's datetime patterns, such as "yyyy-MM-dd HH:mm", in English and the zone UTC.
class TimePattern {
 public:
  enum class Use { kFormat, kParse };

  /// A run of one letter, or plain text if `letter` is 0.
  struct Part {
    char letter;
    int count;
    std::string text;
  };

  /// Throws kInvalidExpression for what is malformed or not supported.
  TimePattern(std::string_view pattern, Use use);

  /// Throws kInvalidValue for a year outside 0 to 9999.
  std::string Format(std::int64_t micros) const;

  /// Absent unless all of the text matches and names a time.
  std::optional<std::int64_t> Parse(std::string_view text) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace fluvial::expr
