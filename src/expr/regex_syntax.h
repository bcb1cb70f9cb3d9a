#pragma once

#include <string>
#include <string_view>

#include "fluvial/error.h"

namespace fluvial::expr {

/// Starts the names of the groups that stand for $. Java has no underscore in such a name.
inline constexpr std::string_view kLineEndGroup = "line_end_";

/// A Java pattern in RE2's syntax, with the traits for which the two may still part ways.
struct TranslatedRegex {
  std::string re2;
  bool ignores_case = false;
  bool has_word_boundary = false;
  bool continues_after_end = false;  ///< Something must match after a $.
  bool repeats_nothing = false;      ///< A repeated group can match the empty string.
};

/// Throws `code` for what RE2 lacks, or would read differently.
TranslatedRegex TranslateRegex(std::string_view java, ErrorCode code);

[[noreturn]] void FailRegex(ErrorCode code, std::string_view pattern, std::string_view problem);

}  // namespace fluvial::expr
