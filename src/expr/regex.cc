#include "expr/regex.h"

#include <algorithm>
#include <array>
#include <utility>

#include <re2/re2.h>
#include <utf8proc.h>

#include "base/error.h"
#include "base/text.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

using std::string_view;

bool EndsLine(string_view text) {
  constexpr std::array<string_view, 5> kEnds = {"\n", "\r", "\u0085", "\u2028", "\u2029"};
  return std::ranges::any_of(kEnds, [&](string_view end) { return text.ends_with(end); });
}

bool HasWordCharacterBeyondAscii(string_view text) {
  while (!text.empty()) {
    const std::int32_t code_point = TakeCharacter(text);
    const auto category = utf8proc_category(code_point);
    if (code_point > 0x7F && category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND) {
      return true;
    }
  }
  return false;
}

}  // namespace

Regex::Regex(string_view java, Use use, ErrorCode code)
    : java_(java),
      translated_(TranslateRegex(java, code)),
      compiled_(std::make_shared<const re2::RE2>(translated_.re2, re2::RE2::Quiet)) {
  if (!compiled_->ok()) FailRegex(code, java, compiled_->error());
  // Java stops repeating after an empty turn and RE2 does not, which moves the match.
  if (use == Use::kFind && translated_.repeats_nothing) {
    FailRegex(code, java, "repeating a group that can match nothing is not supported");
  }
  for (const auto& [group, name] : compiled_->CapturingGroupNames()) {
    if (name.starts_with(kLineEndGroup)) line_end_groups_.insert(line_end_groups_.begin(), group);
  }
}

void Regex::FailText(string_view text, string_view problem) const {
  Fail(ErrorCode::kInvalidValue, "cannot search {} for the regular expression {}: {}.",
       Quoted(text), Quoted(java_), problem);
}

void Regex::CheckText(string_view text) const {
  // RE2 takes the Kelvin sign and the long s for k and s.
  if (translated_.ignores_case && (text.contains("\u212A") || text.contains("\u017F"))) {
    FailText(text, "(?i) is not supported for U+212A and U+017F. Search lower() of the text");
  }
  if (translated_.has_word_boundary && HasWordCharacterBeyondAscii(text)) {
    FailText(text,
             "Java's versions disagree on \\b for letters beyond ASCII. Write (^|\\P{L}) before a "
             "word and (\\P{L}|$) after it");
  }
  if (translated_.continues_after_end && EndsLine(text)) {
    FailText(text, "more pattern after $ is not supported for a text that ends a line. Write \\z");
  }
}

bool Regex::Matches(string_view text) const {
  if (text.ends_with("\r\n")) return !FindFirst(text).empty();
  CheckText(text);
  return compiled_->Match(text, 0, text.size(), re2::RE2::UNANCHORED, nullptr, 0);
}

Regex::Groups Regex::FindFirst(string_view text) const {
  CheckText(text);
  return Find(text, 0);
}

std::vector<Regex::Groups> Regex::FindAll(string_view text) const {
  CheckText(text);
  std::vector<Groups> matches;
  for (std::size_t from = 0; from <= text.size();) {
    Groups groups = Find(text, from);
    if (groups.empty()) break;
    from = groups[0].end() - text.begin();
    if (groups[0].empty()) {
      const std::size_t skipped = Utf8Prefix(text.substr(from), 1).size();
      if (skipped == 4) {
        FailText(text,
                 "it matches nothing before a character beyond U+FFFF, which Spark would break in "
                 "two. Make it match at least one character");
      }
      from += std::max<std::size_t>(skipped, 1);
    }
    matches.push_back(std::move(groups));
  }
  return matches;
}

Regex::Groups Regex::Find(string_view text, std::size_t from) const {
  const int count = compiled_->NumberOfCapturingGroups() + 1;
  Groups groups(count);
  if (!compiled_->Match(text, from, text.size(), re2::RE2::UNANCHORED, groups.data(), count)) {
    return {};
  }
  const auto* end = text.end();
  for (const int group : line_end_groups_) {
    if (groups[group] == "\n" && text.ends_with("\r\n")) {
      FailText(text, "$ is not supported between \\r and \\n. Write \\z");
    }
    if (!groups[group].empty()) end = groups[group].begin();
    groups.erase(groups.begin() + group);
  }
  for (string_view& group : groups) {
    if (!group.empty()) group = {std::min(group.begin(), end), std::min(group.end(), end)};
  }
  return groups;
}

}  // namespace fluvial::expr
