#include "sql/parse/reader.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "expr/literals.h"
#include "sql/parse/parse.h"
#include "sql/parse/script.h"

namespace fluvial::sql {
namespace {

using expr::TokenKind;

auto WordsOf(std::string_view phrase) {
  return phrase | std::views::split(' ') |
         std::views::transform([](auto word) { return std::string_view(word); });
}

}  // namespace

bool IsOneOf(const expr::Token& token, Keywords keywords) {
  return std::ranges::any_of(keywords, [&](std::string_view each) { return token.Is(each); });
}

std::string PathToSql(std::span<const std::string> path) {
  std::vector<std::string> parts;
  for (const std::string& name : path) parts.push_back(expr::InBackticks(name));
  return Join(parts, ".");
}

Reader::Reader(std::shared_ptr<const SqlStatement> statement)
    : statement_(std::move(statement)),
      lexable_(Lexable(statement_->text)),
      tokens_(lexable_, expr::Dialect::kUser) {}

bool Reader::At(std::string_view phrase) const {
  std::size_t ahead = 0;
  for (const std::string_view word : WordsOf(phrase)) {
    if (!Peek(ahead++).Is(word)) return false;
  }
  return true;
}

bool Reader::Accept(std::string_view phrase) {
  if (!At(phrase)) return false;
  Expect(phrase);
  return true;
}

void Reader::Expect(std::string_view phrase) {
  for (const std::string_view word : WordsOf(phrase)) tokens_.Expect(word);
}

void Reader::Unsupported(std::string_view what, std::string_view remedy) const {
  FailInStatement(*statement_, Peek().offset, ErrorCode::kUnsupportedFeature,
                  std::format("{} is not supported. {}", what, remedy));
}

void Reader::Refuse(Keywords phrases, std::string_view remedy) const {
  for (const std::string_view phrase : phrases) {
    if (At(phrase)) Unsupported(phrase, remedy);
  }
}

std::string Reader::Name(std::string_view wanted) {
  if (!Peek().is_name()) FailExpected(wanted);
  return tokens_.Next().text;
}

std::vector<std::string> Reader::Path() {
  std::vector<std::string> path = {Name()};
  while (Accept(".")) path.push_back(Name("the name of a field"));
  return path;
}

std::string Reader::String(std::string_view wanted) {
  if (Peek().kind != TokenKind::kString) FailExpected(std::string(wanted) + " in single quotes");
  return tokens_.Next().text;
}

std::int64_t Reader::Integer(std::string_view wanted) {
  std::string text = Accept("-") ? "-" : "";
  text += Peek().text;
  if (text.ends_with('L') || text.ends_with('l')) text.pop_back();
  const auto number = ParseNumber<std::int64_t>(text);
  if (!number || Peek().is_name()) FailExpected(wanted);
  tokens_.Next();
  return *number;
}

std::string Reader::TextSince(std::size_t offset) const {
  const std::string_view text =
      std::string_view(statement_->text).substr(offset, Peek().offset - offset);
  std::size_t end = 0;  // Before any comment that follows.
  for (expr::TokenStream own(text, expr::Dialect::kUser); own.Peek().kind != TokenKind::kEnd;)
    end = own.Next().end;
  return std::string(text.substr(0, end));
}

std::string Reader::ExpressionText() {
  const std::size_t offset = Peek().offset;
  expr::Expression::Parse(tokens_);
  return TextSince(offset);
}

std::string Reader::TypeText() {
  const std::size_t offset = Peek().offset;
  expr::ParseType(tokens_);
  return TextSince(offset);
}

std::optional<std::string> Reader::Where() {
  return Accept("WHERE") ? std::optional(ExpressionText()) : std::nullopt;
}

std::string Reader::Key() {
  if (Peek().kind == TokenKind::kString) return tokens_.Next().text;
  if (!Peek().is_name()) FailExpected("a key");
  return Join(Path(), ".");
}

std::string Reader::PlainValue() {
  const std::string sign = Peek(1).kind == TokenKind::kNumber && Accept("-") ? "-" : "";
  if (AtEnd() || Peek().kind == TokenKind::kSymbol) FailExpected("a value");
  const expr::Token& value = tokens_.Next();
  return sign + (IsOneOf(value, {"TRUE", "FALSE"}) ? FoldCase(value.text) : value.text);
}

std::map<std::string, std::string> Reader::Properties() {
  std::map<std::string, std::string> properties;
  Bracketed([&] {
    const expr::Token& first = Peek();
    const std::string key = Key();
    Accept("=");
    if (!properties.emplace(key, PlainValue()).second)
      tokens_.FailAt(first, "this property is given twice. Give it once");
    return key;
  });
  return properties;
}

TableName Reader::Table() {
  using enum TableName::Kind;
  if (Peek().kind == TokenKind::kString) return {kDelta, tokens_.Next().text};
  if (!Peek(1).Is(".")) return {kName, Name("a table, as in delta.`PATH`")};
  constexpr std::array<std::pair<std::string_view, TableName::Kind>, 4> kFormats = {
      {{"delta", kDelta}, {"csv", kCsv}, {"json", kJson}, {"parquet", kParquet}}};
  for (const auto& [prefix, kind] : kFormats) {
    if (!Accept(prefix)) continue;
    Expect(".");
    if (!Peek().is_name() || Peek().kind == TokenKind::kWord) FailExpected("a path in backticks");
    return {kind, tokens_.Next().text};
  }
  return {kName, Join(Path(), ".")};
}

std::string Reader::CatalogName(std::string_view wanted) {
  if (!Peek().is_name() || At("delta .")) FailExpected(wanted);
  return Join(Path(), ".");
}

bool Reader::AtTimeTravel(std::size_t ahead) const {
  if (Peek(ahead).Is("FOR")) ++ahead;
  return IsOneOf(Peek(ahead), {"VERSION", "SYSTEM_VERSION", "TIMESTAMP", "SYSTEM_TIME"}) &&
         Peek(ahead + 1).Is("AS") && Peek(ahead + 2).Is("OF");
}

AsOf Reader::TimeTravel() {
  if (!AtTimeTravel()) return {};
  Accept("FOR");
  const bool is_version = IsOneOf(tokens_.Next(), {"VERSION", "SYSTEM_VERSION"});
  Expect("AS OF");
  if (is_version) return Integer("a version");
  return expr::Expression::Parse(tokens_);
}

std::optional<std::string> Reader::Alias(Keywords followers) {
  if (Peek().Is("AS") && IsOneOf(Peek(1), followers))
    tokens_.FailAt(Peek(1), "syntax error: expected an alias after AS");
  if (Accept("AS") || (Peek().is_name() && !IsOneOf(Peek(), followers))) return Name("an alias");
  return std::nullopt;
}

std::vector<std::string> Reader::BracketedNames() {
  return Bracketed([&] { return Name(); });
}

std::vector<std::string> Reader::Columns() {
  const auto column = [&] { return PathToSql(Path()); };
  return At("(") ? Bracketed(column) : List(column);
}

}  // namespace fluvial::sql
