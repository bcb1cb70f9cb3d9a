#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "expr/regex_syntax.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace fluvial::expr {

/// A pattern in Java's syntax. Threads may share it. A search throws kInvalidValue for a text of
/// which Java might say something else.
class Regex {
 public:
  /// A match and then its groups, as parts of the text. A group that took no part is empty.
  using Groups = std::vector<std::string_view>;

  enum class Use { kTest, kFind };

  /// Throws `code` for what is malformed or not supported.
  Regex(std::string_view java, Use use, ErrorCode code);

  bool Matches(std::string_view text) const;

  /// Empty if there is no match.
  Groups FindFirst(std::string_view text) const;

  /// The matches that Java finds one after another.
  std::vector<Groups> FindAll(std::string_view text) const;

 private:
  void CheckText(std::string_view text) const;
  [[noreturn]] void FailText(std::string_view text, std::string_view problem) const;
  Groups Find(std::string_view text, std::size_t from) const;

  std::string java_;
  TranslatedRegex translated_;
  std::shared_ptr<const re2::RE2> compiled_;
  std::vector<int> line_end_groups_;  // Those that stand for $, in descending order.
};

}  // namespace fluvial::expr
