#include "expr/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include <utf8proc.h>

#include "base/text.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

constexpr std::size_t kContextBytes = 60;
/// Each takes some tens of bytes, however short its text.
constexpr std::size_t kMaxTokens = 4'000'000;

// Longest first.
constexpr std::array<std::string_view, 11> kLongSymbols = {
    "<=>", "<=", ">=", "<>", "!=", "==", "||", "::", "->", "&&", "<<"};
// Only queries use those from the braces on. There is no ">>", which may close two types.
constexpr std::string_view kShortSymbols = "()[],.;:=<>+-*/%!&|^~{}$?#@\\";

[[noreturn]] void FailInSource(std::string_view source, std::size_t offset,
                               std::string_view problem) {
  const std::string_view before = source.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t line_end = std::min(source.find('\n', offset), source.size());
  std::size_t first = offset - std::min(offset - line_start, kContextBytes);
  std::size_t last = std::min(line_end, offset + kContextBytes);
  while (first < offset && IsUtf8Continuation(source[first])) ++first;
  while (last < line_end && IsUtf8Continuation(source[last])) ++last;

  std::string shown = first > line_start ? "..." : "";
  std::size_t indent = shown.size();
  for (std::string_view rest = source.substr(first, last - first); !rest.empty();) {
    const bool before_mark = last - rest.size() < offset;
    std::int32_t code_point = TakeCharacter(rest);
    if (utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC) code_point = ' ';
    AppendCharacter(code_point, shown);
    if (before_mark) indent += utf8proc_charwidth(code_point);
  }
  if (last < line_end) shown += "...";
  Fail(ErrorCode::kInvalidExpression, "{} (line {}, column {})\n  {}\n  {}^", problem,
       std::ranges::count(before, '\n') + 1, CountCharacters(before.substr(line_start)) + 1, shown,
       std::string(indent, ' '));
}

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsSpace(std::int32_t code_point) {
  return (code_point >= '\t' && code_point <= '\r') ||
         utf8proc_category(code_point) == UTF8PROC_CATEGORY_ZS;
}

/// Letters, marks and numbers of any script, and the underscore.
bool IsWordCharacter(std::int32_t code_point) {
  const auto category = utf8proc_category(code_point);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO) ||
         code_point == '_';
}

bool IsNumberSuffix(std::string_view text) {
  constexpr std::array<std::string_view, 7> kSuffixes = {"", "y", "s", "l", "f", "d", "bd"};
  return std::ranges::contains(kSuffixes, FoldCase(text));
}

class Lexer {
 public:
  Lexer(std::string_view source, Dialect dialect)
      : source_(source), rest_(source), dialect_(dialect) {}

  Token Next(bool backslash_escapes) {
    Token token = Read(backslash_escapes);
    token.end = offset();
    return token;
  }

 private:
  Token Read(bool backslash_escapes) {
    SkipSpaceAndComments();
    start_ = offset();
    if (rest_.empty()) return {TokenKind::kEnd, "", start_};
    const char first = rest_[0];
    if (first == '`') return Name(TokenKind::kBacktickName);
    if (first == '"' && dialect_ == Dialect::kUser) return Name(TokenKind::kDoubleQuotedName);
    if (first == '"' || first == '\'')
      return {TokenKind::kString, InQuotes(backslash_escapes), start_};
    if ((first == 'r' || first == 'R') && (At(1) == '\'' || At(1) == '"')) return RawString();
    if (const std::string_view tag = DollarTag(); !tag.empty()) return DollarString(tag);
    if (IsDigit(first) || (first == '.' && IsDigit(At(1)))) return NumberOrWord();
    if (!TakeWhile(IsWordCharacter).empty()) return Taken(TokenKind::kWord);
    return Symbol();
  }

  std::size_t offset() const { return source_.size() - rest_.size(); }
  char At(std::size_t ahead) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  [[noreturn]] void Refuse(std::string_view problem) const {
    FailInSource(source_, start_, problem);
  }

  Token Taken(TokenKind kind) const {
    return {kind, std::string(source_.substr(start_, offset() - start_)), start_};
  }

  bool Take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view TakeWhile(bool (*wanted)(std::int32_t)) {
    const std::string_view all = rest_;
    for (auto after = rest_; !after.empty() && wanted(TakeCharacter(after));) rest_ = after;
    return all.substr(0, all.size() - rest_.size());
  }

  void TakeDigits() {
    while (IsDigit(At(0))) rest_.remove_prefix(1);
  }

  void SkipSpaceAndComments() {
    while (true) {
      TakeWhile(IsSpace);
      start_ = offset();
      if (Take("--")) {
        TakeWhile([](std::int32_t c) { return c != '\n' && c != '\r'; });
      } else if (Take("/*")) {
        SkipBracketedComment();
      } else {
        return;
      }
    }
  }

  void SkipBracketedComment() {
    for (int open = 1; open > 0;) {
      if (rest_.empty()) Refuse("this comment is never closed. End it with */");
      if (Take("/*")) {
        ++open;
      } else if (Take("*/")) {
        --open;
      } else {
        rest_.remove_prefix(1);
      }
    }
  }

  Token Symbol() {
    if (std::ranges::any_of(kLongSymbols, [&](std::string_view symbol) { return Take(symbol); })) {
      return Taken(TokenKind::kSymbol);
    }
    if (!kShortSymbols.contains(rest_[0])) {
      Refuse(std::format(
          "unexpected character {}. Put text in plain single quotes, and a name in backticks",
          Quoted(Utf8Prefix(rest_, 1))));
    }
    rest_.remove_prefix(1);
    return Taken(TokenKind::kSymbol);
  }

  /// A name may start with digits, as "1st" does.
  Token NumberOrWord() {
    TakeDigits();
    bool may_be_word = !Take(".");
    TakeDigits();
    const std::size_t sign = At(1) == '+' || At(1) == '-' ? 1 : 0;
    if ((At(0) == 'e' || At(0) == 'E') && IsDigit(At(1 + sign))) {
      may_be_word &= sign == 0;
      rest_.remove_prefix(1 + sign);
      TakeDigits();
    }
    if (IsNumberSuffix(TakeWhile(IsWordCharacter))) return Taken(TokenKind::kNumber);
    if (!may_be_word) Refuse("this number has letters after it. Put a space between them");
    return Taken(TokenKind::kWord);
  }

  Token Name(TokenKind kind) { return {kind, InQuotes(false), start_}; }

  /// The $$ or $word$ that comes next, with which DuckDB quotes text.
  std::string_view DollarTag() const {
    if (rest_[0] != '$' || dialect_ != Dialect::kUser || IsDigit(At(1))) return {};
    std::string_view after = rest_.substr(1);
    for (std::string_view next = after; !next.empty() && IsWordCharacter(TakeCharacter(next));)
      after = next;
    return after.starts_with('$') ? rest_.substr(0, rest_.size() - after.size() + 1)
                                  : std::string_view();
  }

  Token DollarString(std::string_view tag) {
    const std::size_t end = rest_.find(tag, tag.size());
    if (end == std::string_view::npos) Refuse("this quote is never closed");
    Token token{TokenKind::kString, std::string(rest_.substr(tag.size(), end - tag.size())),
                start_};
    rest_.remove_prefix(end + tag.size());
    return token;
  }

  Token RawString() {
    const std::size_t end = rest_.find(rest_[1], 2);
    if (end == std::string_view::npos) Refuse("this quote is never closed");
    Token token{TokenKind::kString, std::string(rest_.substr(2, end - 2)), start_};
    rest_.remove_prefix(end + 1);
    return token;
  }

  /// A doubled quote stands for itself.
  std::string InQuotes(bool with_backslash_escapes) {
    const std::string_view quote = rest_.substr(0, 1);
    rest_.remove_prefix(1);
    std::string text;
    while (!rest_.empty()) {
      if (Take(quote)) {
        if (!Take(quote)) return text;
        text += quote;
      } else if (with_backslash_escapes && rest_.size() > 1 && Take("\\")) {
        AppendEscaped(text);
      } else {
        text += rest_[0];
        rest_.remove_prefix(1);
      }
    }
    Refuse("this quote is never closed");
  }

  /// Takes `prefix` and exactly `count` digits, or nothing.
  std::optional<std::uint32_t> TakeCode(std::string_view prefix, std::size_t count, int base) {
    if (!rest_.starts_with(prefix) || rest_.size() < prefix.size() + count) return std::nullopt;
    const char* digits = rest_.data() + prefix.size();
    std::uint32_t code = 0;
    if (std::from_chars(digits, digits + count, code, base).ptr != digits + count) {
      return std::nullopt;
    }
    rest_.remove_prefix(prefix.size() + count);
    return code;
  }

  std::optional<std::uint32_t> TakeCodePoint() {
    if (At(0) == '0' || At(0) == '1') return TakeCode("", 3, 8);
    if (At(0) == 'U') return TakeCode("U", 8, 16);
    const auto unit = TakeCode("u", 4, 16);
    if (!unit || *unit < 0xD800 || *unit > 0xDBFF) return unit;
    const auto low = TakeCode("\\u", 4, 16);
    if (!low || *low < 0xDC00 || *low > 0xDFFF) return unit;
    return 0x10000 + ((*unit - 0xD800) << 10) + (*low - 0xDC00);
  }

  void AppendEscaped(std::string& text) {
    if (const auto code = TakeCodePoint()) {
      const auto code_point = static_cast<std::int32_t>(*code);
      if (!utf8proc_codepoint_valid(code_point)) {
        Refuse("this string has an escape that is not a Unicode character");
      }
      AppendCharacter(code_point, text);
      return;
    }
    constexpr std::string_view kLetters = "0bnrtZ";
    constexpr std::array kMeanings = {'\0', '\b', '\n', '\r', '\t', '\x1A'};
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    if (letter == '%' || letter == '_') text += '\\';  // Left for LIKE to read.
    text += kLetters.contains(letter) ? kMeanings[kLetters.find(letter)] : letter;
  }

  std::string_view source_;
  std::string_view rest_;
  Dialect dialect_;
  std::size_t start_ = 0;
};

/// VALUES and WITH can also name a column.
bool StartsQuery(const Token& first, const Token& second) {
  if (first.Is("VALUES")) return second.Is("(");
  if (!first.Is("WITH")) return first.Is("SELECT") || first.Is("FROM");
  constexpr std::array kOperators = {"IS", "IN", "NOT", "AND", "OR", "LIKE", "BETWEEN"};
  return second.is_name() &&
         std::ranges::none_of(kOperators, [&](const char* word) { return second.Is(word); });
}

/// The brackets of a query that are open after the last token, given those open before it.
int OpenInQuery(const std::vector<Token>& tokens, int open) {
  const Token none{TokenKind::kEnd};
  const auto back = [&](std::size_t count) -> const Token& {
    return count < tokens.size() ? tokens[tokens.size() - 1 - count] : none;
  };
  const int change = (back(0).Is("(") ? 1 : 0) - (back(0).Is(")") ? 1 : 0);
  if (open > 0) return open + change;
  if (back(1).Is("(") && !back(2).Is("TRIM") && StartsQuery(back(0), none)) return 1;
  return back(2).Is("(") && !back(3).Is("TRIM") && StartsQuery(back(1), back(0)) ? 1 + change : 0;
}

}  // namespace

bool Token::Is(std::string_view symbol_or_keyword) const {
  if (kind == TokenKind::kSymbol) return text == symbol_or_keyword;
  return kind == TokenKind::kWord && text.size() == symbol_or_keyword.size() &&
         EqualsIgnoringCase(text, symbol_or_keyword);
}

TokenStream::TokenStream(std::string_view source, Dialect dialect) : source_(source) {
  if (!IsValidUtf8(source)) {
    Fail(ErrorCode::kInvalidExpression, "the SQL text {} is not UTF-8. Convert it to UTF-8.",
         Quoted(source));
  }
  Lexer lexer(source, dialect);
  for (int open = 0; tokens_.empty() || tokens_.back().kind != TokenKind::kEnd;) {
    if (tokens_.size() > kMaxTokens) {
      Fail(ErrorCode::kLimitExceeded,
           "the SQL text has over 4,000,000 words, values and signs. Split it, or put the values "
           "into a file or a table.");
    }
    tokens_.push_back(lexer.Next(open == 0 || tokens_.back().Is("E")));
    open = OpenInQuery(tokens_, open);
  }
}

bool TokenStream::AtSubquery() const { return Peek().Is("(") && StartsQuery(Peek(1), Peek(2)); }

std::string_view TokenStream::TakeBracketed() {
  const Token& opening = Peek();
  Expect("(");
  const std::size_t start = Peek().offset;
  std::size_t end = start;
  for (int open = 1;;) {
    const Token& token = Next();
    if (token.kind == TokenKind::kEnd) FailAt(opening, "this bracket is never closed");
    if (token.Is("(")) ++open;
    if (token.Is(")") && --open == 0) return source_.substr(start, end - start);
    end = token.end;
  }
}

const Token& TokenStream::Peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& TokenStream::Next() {
  const Token& token = Peek();
  ++next_;
  return token;
}

bool TokenStream::Accept(std::string_view symbol_or_keyword) {
  if (!Peek().Is(symbol_or_keyword)) return false;
  ++next_;
  return true;
}

void TokenStream::Expect(std::string_view symbol_or_keyword) {
  if (!Accept(symbol_or_keyword)) FailExpected(Quoted(symbol_or_keyword));
}

void TokenStream::FailAt(const Token& token, std::string_view problem) const {
  FailInSource(source_, token.offset, problem);
}

void TokenStream::FailExpected(std::string_view wanted) const {
  const Token& found = Peek();
  FailAt(found, std::format("syntax error: expected {}, but found {}", wanted,
                            found.kind == TokenKind::kEnd ? "the end" : Quoted(found.text)));
}

}  // namespace fluvial::expr
