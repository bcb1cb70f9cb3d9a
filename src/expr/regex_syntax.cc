#include "expr/regex_syntax.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace fluvial::expr {
namespace {

using std::string_view;

constexpr string_view kLineEnds = R"(\n\r\x{85}\x{2028}\x{2029})";

// Both engines have these, for ASCII alone.
constexpr std::array<string_view, 12> kPosixClasses = {"Alnum", "Alpha", "ASCII", "Blank",
                                                       "Cntrl", "Digit", "Graph", "Lower",
                                                       "Print", "Punct", "Space", "Upper"};

class RegexTranslator {
 public:
  RegexTranslator(string_view java, ErrorCode code) : java_(java), rest_(java), code_(code) {}

  TranslatedRegex Translate() && {
    while (!rest_.empty()) Term();
    if (result_.ignores_case && beyond_ascii_) {
      Refuse("(?i) with \\p or with characters beyond ASCII");
    }
    return std::move(result_);
  }

 private:
  /// What is known of a group that is open, or of the whole pattern.
  struct Group {
    bool starts_after_end = false;
    // Of the alternatives before the last |.
    bool some_may_be_empty = false;
    bool some_has_end = false;
    // Of this alternative so far.
    bool may_be_empty = true;
    bool has_end = false;
  };

  [[noreturn]] void Refuse(string_view construct) const {
    FailRegex(code_, java_, std::format("{} is not supported", construct));
  }

  bool At(std::initializer_list<string_view> texts) const {
    return std::ranges::any_of(texts, [&](string_view text) { return rest_.starts_with(text); });
  }

  void Replace(std::size_t bytes, string_view with) {
    result_.re2 += with;
    rest_.remove_prefix(std::min(bytes, rest_.size()));
  }
  void Copy(std::size_t bytes) { Replace(bytes, rest_.substr(0, bytes)); }

  /// The bytes up to and with `end`, or all.
  std::size_t Through(string_view end) const {
    return rest_.contains(end) ? rest_.find(end) + end.size() : rest_.size();
  }

  void CopyCharacter() {
    const std::size_t bytes = std::max<std::size_t>(Utf8Prefix(rest_, 1).size(), 1);
    beyond_ascii_ |= bytes > 1;
    Copy(bytes);
  }

  void Term() {
    if (At({"("})) {
      Open();
    } else if (At({"|"})) {
      Group& group = groups_.back();
      group = {group.starts_after_end, group.some_may_be_empty || group.may_be_empty,
               group.some_has_end || group.has_end, true, group.starts_after_end};
      Copy(1);
    } else if (At({")"}) && groups_.size() > 1) {
      const Group closed = groups_.back();
      groups_.pop_back();
      groups_.back().has_end = closed.some_has_end || closed.has_end;
      Copy(1);
      Repetition(closed.some_may_be_empty || closed.may_be_empty);
    } else {
      result_.continues_after_end |= groups_.back().has_end;
      const bool is_place = At({"^", "$", "\\A", "\\z", "\\Z", "\\b"});
      Atom();
      Repetition(is_place);
    }
  }

  void Atom() {
    if (At({"{"})) Refuse("a { that starts no repetition");
    if (At({"$", "\\Z"})) {
      // Java's also matches before a last line end, which Regex::Find takes off the match again.
      groups_.back().has_end = true;
      Replace(At({"$"}) ? 1 : 2,
              std::format(R"((?:(?P<{}{}>\r\n|[{}])?\z))", kLineEndGroup, rest_.size(), kLineEnds));
    } else if (At({"\\"})) {
      Escape(false);
    } else if (At({"["})) {
      Class();
    } else if (At({"."}) && !dot_matches_all_) {
      Replace(1, std::format("[^{}]", kLineEnds));
    } else {
      CopyCharacter();
    }
  }

  /// Takes what may follow a term.
  void Repetition(bool may_be_empty) {
    const string_view count = rest_.substr(0, At({"{"}) ? Through("}") : 1);
    const bool is_range = count.size() > 2 && count[1] != ',' &&
                          count.find_first_not_of("0123456789,", 1) == count.size() - 1 &&
                          count.ends_with('}') && std::ranges::count(count, ',') <= 1;
    if (is_range && count[1] == '0' && count[2] >= '0' && count[2] <= '9') {
      Refuse("a count with a leading zero");
    }
    if (is_range || At({"*", "+", "?"})) {
      result_.repeats_nothing |= may_be_empty && count != "?";
      result_.continues_after_end |= groups_.back().has_end && count != "?";
      may_be_empty |= At({"*", "?", "{0"});
      Copy(count.size());
      if (At({"+"})) Refuse("a possessive quantifier");
      if (At({"?"})) Copy(1);
    }
    groups_.back().may_be_empty &= may_be_empty;
  }

  void Open() {
    if (At({"(?=", "(?!"})) Refuse("lookahead");
    if (At({"(?<=", "(?<!"})) Refuse("lookbehind");
    if (At({"(?>"})) Refuse("an atomic group");
    if (At({"(?<"})) {
      const string_view start = rest_.substr(0, Through(">"));
      if (start.contains('_')) Refuse("an underscore in the name of a group");
      Copy(start.size());
    } else if (At({"(?"})) {
      Flags();
      const bool opens = At({":"});
      Copy(1);
      if (!opens) return;
    } else {
      Copy(1);
    }
    const bool after_end = groups_.back().has_end;
    groups_.push_back({.starts_after_end = after_end, .has_end = after_end});
  }

  void Flags() {
    const std::size_t end = std::min(rest_.find_first_of(":)"), rest_.size());
    const string_view flags = rest_.substr(2, end - 2);
    const bool whole_pattern =
        result_.re2.empty() && rest_.substr(end).starts_with(')') && !flags.contains('-');
    for (const char flag : flags) {
      if (!string_view("is-").contains(flag)) Refuse("the flag " + Quoted({&flag, 1}));
      if (flag == 's' && !whole_pattern) Refuse("the flag s for a part of the pattern");
      result_.ignores_case |= flag == 'i';
      dot_matches_all_ |= flag == 's';
    }
    Copy(end);
  }

  void Class() {
    Copy(At({"[^"}) ? 2 : 1);
    if (At({"]"})) Copy(1);
    while (!rest_.empty() && !At({"]"})) {
      if (At({"[", "&&"})) Refuse("a character class inside another");
      // After a dash, RE2 would take the [ of [:space:] for the end of a range.
      if (At({"-\\s", "-\\S", "-\\p", "-\\P"})) Refuse("a dash before a class of characters");
      At({"\\"}) ? Escape(true) : CopyCharacter();
    }
    Copy(1);
  }

  void Escape(bool in_class) {
    const char letter = rest_.size() > 1 ? rest_[1] : '\0';
    if ((letter >= '1' && letter <= '9') || letter == 'k') Refuse("a backreference");
    if (string_view("0vBC").contains(letter)) Refuse(rest_.substr(0, 2));
    result_.has_word_boundary |= letter == 'b';
    beyond_ascii_ |= string_view("upPx").contains(letter);
    if (letter == 'Q') {
      const string_view quoted = rest_.substr(0, Through("\\E"));
      beyond_ascii_ |= std::ranges::any_of(quoted, IsUtf8Continuation);
      Copy(quoted.size());
    } else if (letter == 'u' && rest_.size() >= 6) {
      if (FoldCase(rest_.substr(2, 2)) >= "d8" && FoldCase(rest_.substr(2, 2)) <= "df") {
        Refuse("half of a surrogate pair");
      }
      Replace(6, std::format("\\x{{{}}}", rest_.substr(2, 4)));
    } else if (letter == 'x') {
      Copy(At({"\\x{"}) ? Through("}") : 4);
    } else if (letter == 's' || letter == 'S') {
      // Unlike RE2's \s, Java's includes the vertical tab.
      PosixClass(2, "space", letter == 'S', in_class);
    } else if (letter == 'p' || letter == 'P') {
      Property(in_class);
    } else {
      Copy(2);
    }
  }

  void PosixClass(std::size_t bytes, string_view name, bool negated, bool in_class) {
    const std::string inner = std::format("[:{}{}:]", negated ? "^" : "", FoldCase(name));
    Replace(bytes, in_class ? inner : "[" + inner + "]");
  }

  void Property(bool in_class) {
    const bool braced = rest_.substr(2).starts_with('{');
    const string_view whole = rest_.substr(0, braced ? Through("}") : 3);
    const string_view name = braced ? whole.substr(3, whole.size() - 4) : whole.substr(2);
    if (std::ranges::contains(kPosixClasses, name)) {
      PosixClass(whole.size(), name, At({"\\P"}), in_class);
      return;
    }
    const bool is_category = name == "Cc" || (!name.empty() && name.size() <= 2 &&
                                              string_view("LMNPSZ").contains(name[0]));
    if (!is_category) Refuse(Quoted(whole));
    Copy(whole.size());
  }

  string_view java_;
  string_view rest_;
  ErrorCode code_;
  TranslatedRegex result_;
  std::vector<Group> groups_{1};
  bool dot_matches_all_ = false;
  bool beyond_ascii_ = false;
};

}  // namespace

TranslatedRegex TranslateRegex(string_view java, ErrorCode code) {
  return RegexTranslator(java, code).Translate();
}

void FailRegex(ErrorCode code, string_view pattern, string_view problem) {
  Fail(
      code,
      "cannot use the regular expression {}: {}. Rewrite it in the syntax that Java and RE2 share.",
      Quoted(pattern), problem);
}

}  // namespace fluvial::expr
