#include "sql/parse/script.h"

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "base/text.h"

namespace fluvial::sql {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool IsWordByte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool IsAnyOf(std::string_view word, std::initializer_list<std::string_view> keywords) {
  return std::ranges::any_of(keywords, [&](std::string_view keyword) {
    return keyword.size() == word.size() && EqualsIgnoringCase(keyword, word);
  });
}

/// Finds where one statement ends. Unlike the lexer it takes any text, since a fault must not hold
/// back the statements before it, and the shell asks about half-typed ones.
class StatementScanner {
 public:
  struct Range {
    std::size_t begin;
    std::size_t end;
  };

  /// Reads up to a semicolon or the end of the text.
  StatementScanner(std::string_view text, std::size_t start)
      : text_(text), at_(start), extent_{start, start} {
    while (at_ < text_.size() && text_[at_] != ';') {
      if (!SkipSpaceOrComment()) ReadPiece();
    }
  }

  /// Without the comments around it.
  Range extent() const { return extent_; }
  std::size_t stop() const { return at_; }
  const std::vector<Range>& duckdb_only() const { return duckdb_only_; }

 private:
  bool Take(std::string_view wanted) {
    if (!text_.substr(at_).starts_with(wanted)) return false;
    at_ += wanted.size();
    return true;
  }

  bool SkipSpaceOrComment() {
    const std::size_t start = at_;
    if (text_[at_] == ' ' || (text_[at_] >= '\t' && text_[at_] <= '\r')) {
      ++at_;
    } else if (Take(kNoBreakSpace) || Take(kUtf8Mark)) {
      return true;  // They come with pasted text, and with files that were joined.
    } else if (Take("--")) {
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    } else if (Take("/*")) {
      int open = 1;
      while (open > 0 && at_ < text_.size()) {
        if (Take("/*")) {
          ++open;
        } else if (Take("*/")) {
          --open;
        } else {
          ++at_;
        }
      }
      if (open > 0) Include(start);  // For the lexer to refuse.
    }
    return at_ > start;
  }

  void Include(std::size_t start) {
    extent_ = {extent_.begin == extent_.end ? start : extent_.begin, at_};
  }

  void ReadPiece() {
    const std::size_t start = at_;
    const char first = text_[at_];
    if (first == '\'' || first == '"' || first == '`') {
      SkipQuoted();
    } else if (IsWordByte(first)) {
      at_ = WordEnd(at_);
    } else if (first != '$' || !SkipDollarQuoted()) {
      ++at_;
    }
    const std::string_view piece = text_.substr(start, at_ - start);
    if (first_.empty()) first_ = piece;
    TrackQuery(piece);
    earlier_ = std::exchange(previous_, piece);
    Include(start);
  }

  std::size_t WordEnd(std::size_t from) const {
    while (from < text_.size() && IsWordByte(text_[from])) ++from;
    return from;
  }

  void SkipQuoted() {
    const char quote = text_[at_];
    const std::string_view prefix = extent_.end == at_ ? previous_ : "";
    const bool continues = prefix.ends_with(quote);  // A doubled quote.
    if (!continues) escapes_ = query_depth_ ? IsAnyOf(prefix, {"E"}) : !IsAnyOf(prefix, {"R"});
    for (++at_; at_ < text_.size();) {
      const char c = text_[at_++];
      if (c == quote) return;
      if (c != '\\' || quote != '\'') continue;
      if (escapes_) {
        at_ = std::min(at_ + 1, text_.size());
      } else if (query_depth_ == 0) {
        duckdb_only_.push_back({at_ - 1, at_});
      }
    }
  }

  bool SkipDollarQuoted() {
    const std::size_t tag_end = WordEnd(at_ + 1);
    if (!text_.substr(tag_end).starts_with('$')) return false;
    const std::string_view tag = text_.substr(at_, tag_end + 1 - at_);
    const std::size_t close = std::min(text_.find(tag, tag_end + 1), text_.size());

    at_ = std::min(close + tag.size(), text_.size());
    return true;
  }

  void TrackQuery(std::string_view piece) {
    if (piece == "(") ++depth_;
    if (piece == ")" && depth_ > 0) --depth_;
    if (query_depth_ > depth_) query_depth_.reset();
    if (!query_depth_ && StartsQuery(piece)) query_depth_ = previous_.empty() ? 0 : depth_;
  }

  bool StartsQuery(std::string_view piece) const {
    if (previous_.empty())
      return piece == "(" ||
             IsAnyOf(piece, {"SELECT", "FROM", "WITH", "VALUES", "PIVOT", "UNPIVOT", "SUMMARIZE"});
    if (previous_ == "(")
      return IsAnyOf(piece, {"SELECT", "FROM", "WITH", "VALUES"}) && !IsAnyOf(earlier_, {"TRIM"});
    if (depth_ > 0 || previous_ == ".") return false;
    if (IsAnyOf(piece, {"VALUES"})) return IsAnyOf(previous_, {"AS"});
    if (!IsAnyOf(piece, {"FROM"})) return IsAnyOf(piece, {"SELECT"});
    return IsAnyOf(first_, {"INSERT", "CREATE", "REPLACE"}) && !IsAnyOf(previous_, {"DISTINCT"});
  }

  std::string_view text_;
  std::size_t at_;
  Range extent_;
  std::string_view first_;
  std::string_view previous_;
  std::string_view earlier_;
  int depth_ = 0;
  /// The depth of brackets at which the query that we are in began.
  std::optional<int> query_depth_;
  bool escapes_ = false;
  std::vector<Range> duckdb_only_;
};

}  // namespace

SqlScript SplitScript(std::string_view text) {
  if (text.starts_with(kUtf8Mark)) text.remove_prefix(kUtf8Mark.size());
  SqlScript script;
  SqlStatement place;
  std::size_t counted = 0;
  for (std::size_t start = 0; start < text.size();) {
    const StatementScanner scanner(text, start);
    start = scanner.stop() + 1;
    const auto [begin, end] = scanner.extent();
    if (begin == end) continue;
    for (; counted < begin; ++counted) {
      if (!IsUtf8Continuation(text[counted])) ++place.column;
      if (text[counted] == '\n') place = {.line = place.line + 1};
    }
    script.statements.push_back(
        {std::string(text.substr(begin, end - begin)), place.line, place.column});
    script.is_complete = scanner.stop() < text.size();
  }
  return script;
}

std::string Lexable(std::string_view statement) {
  std::string lexable(statement);
  const StatementScanner scanner(statement, 0);
  for (const auto [begin, end] : scanner.duckdb_only()) {
    std::replace_if(&lexable[begin], &lexable[end], [](char c) { return c != '\n'; }, ' ');
  }
  return lexable;
}

}  // namespace fluvial::sql
