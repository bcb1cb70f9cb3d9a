#include <algorithm>
#include <array>
#include <string>

#include <re2/re2.h>

#include "base/text.h"
#include "expr/patterns.h"

namespace fluvial::expr {
namespace {

constexpr std::string_view kLineEnds = R"(\n\r\x{85}\x{2028}\x{2029})";

[[noreturn]] void FailPattern(ErrorCode code, std::string_view pattern, std::string_view problem) {
  Fail(code,
       "cannot use the RLIKE pattern {}: {}. Rewrite it in the syntax that Java and RE2 share.",
       Quoted(pattern), problem);
}

/// Rewrites a Java pattern for RE2. What RE2 lacks, or would read differently, is refused.
class Translator {
 public:
  Translator(std::string_view java, ErrorCode code) : java_(java), rest_(java), code_(code) {}

  std::string Translate() && {
    while (!rest_.empty()) {
      if (rest_[0] == '\\') {
        Escape();
      } else if (in_class_) {
        InsideClass();
      } else {
        OutsideClass();
      }
    }
    return std::move(re2_);
  }

 private:
  [[noreturn]] void Refuse(std::string_view construct) const {
    FailPattern(code_, java_, std::format("{} is not supported", construct));
  }

  bool At(std::initializer_list<std::string_view> texts) const {
    return std::ranges::any_of(texts, [&](std::string_view t) { return rest_.starts_with(t); });
  }

  void Replace(std::size_t bytes, std::string_view with) {
    re2_ += with;
    rest_.remove_prefix(std::min(bytes, rest_.size()));
  }
  void Copy(std::size_t bytes) { Replace(bytes, rest_.substr(0, bytes)); }

  void Escape() {
    const char letter = rest_.size() > 1 ? rest_[1] : '\0';
    if ((letter >= '1' && letter <= '9') || letter == 'k') Refuse("a backreference");
    if (std::string_view("0vC").contains(letter) && letter != '\0') Refuse(rest_.substr(0, 2));
    if (letter == 'Q') {
      const std::size_t end = rest_.find("\\E");
      Copy(end == std::string_view::npos ? rest_.size() : end + 2);
    } else if (letter == 'u' && rest_.size() >= 6) {
      Replace(6, std::format("\\x{{{}}}", rest_.substr(2, 4)));
    } else if (letter == 's' || letter == 'S') {
      // Unlike RE2's \s, Java's includes the vertical tab.
      const std::string name = letter == 's' ? "[:space:]" : "[:^space:]";
      Replace(2, in_class_ ? name : "[" + name + "]");
    } else if ((letter == 'p' || letter == 'P') && rest_.substr(2).starts_with('{')) {
      Copy(std::min(rest_.find('}'), rest_.size() - 1) + 1);
    } else {
      Copy(2);
    }
  }

  void InsideClass() {
    if (At({"[", "&&"})) Refuse("a character class inside another");
    in_class_ = rest_[0] != ']';
    Copy(1);
  }

  void OutsideClass() {
    if (At({"(?=", "(?!"})) Refuse("lookahead");
    if (At({"(?<=", "(?<!"})) Refuse("lookbehind");
    if (At({"(?>"})) Refuse("an atomic group");
    if (At({"*+", "++", "?+", "}+"})) Refuse("a possessive quantifier");
    if (At({"(?"}) && !At({"(?:", "(?<"})) {
      Flags();
    } else if (At({"["})) {
      in_class_ = true;
      Copy(At({"[^"}) ? 2 : 1);
      if (At({"]"})) Copy(1);
    } else if (At({"."}) && !dot_matches_all_) {
      Replace(1, std::format("[^{}]", kLineEnds));
    } else if (At({"$"}) && !multiline_) {
      // Java's also matches before a last line end.
      Replace(1, std::format(R"((?:(?:\r\n|[{}])?\z))", kLineEnds));
    } else {
      Copy(1);
    }
  }

  void Flags() {
    const std::size_t end = std::min(rest_.find_first_of(":)"), rest_.size());
    const std::string_view flags = rest_.substr(2, end - 2);
    const bool whole_pattern =
        re2_.empty() && rest_.substr(end).starts_with(')') && !flags.contains('-');
    for (const char flag : flags) {
      if (flag == 'i' || flag == '-') continue;
      if (flag != 's' && flag != 'm') Refuse(std::format("the flag {}", Quoted({&flag, 1})));
      if (!whole_pattern) Refuse(std::format("the flag {} for a part of the pattern", flag));
      (flag == 's' ? dot_matches_all_ : multiline_) = true;
    }
    Copy(end);
  }

  std::string_view java_;
  std::string_view rest_;
  ErrorCode code_;
  std::string re2_;
  bool in_class_ = false;
  bool dot_matches_all_ = false;
  bool multiline_ = false;
};

class Regex {
 public:
  Regex(std::string_view java, ErrorCode code)
      : compiled_(Translator(java, code).Translate(), re2::RE2::Quiet) {
    if (!compiled_.ok()) FailPattern(code, java, compiled_.error());
  }

  bool Matches(std::string_view text) const {
    return compiled_.Match(text, 0, text.size(), re2::RE2::UNANCHORED, nullptr, 0);
  }

 private:
  re2::RE2 compiled_;
};

}  // namespace

NodePtr MakeRlike(NodePtr text, NodePtr pattern) {
  return MakeNode(
      MatchNode(std::move(text), std::move(pattern), [](std::string_view source, ErrorCode code) {
        return std::make_shared<const Regex>(source, code);
      }));
}

}  // namespace fluvial::expr
