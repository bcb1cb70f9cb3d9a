#include "expr/literals.h"

#include <algorithm>
#include <charconv>

#include "base/calendar.h"
#include "base/text.h"
#include "expr/text_conversion.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

template <typename T>
std::optional<Syntax> LiteralOf(TypeKind kind, const std::optional<T>& value) {
  if (!value) return std::nullopt;
  return Syntax{.type = {kind}, .value = *value};
}

std::optional<Syntax> FloatingLiteral(TypeKind kind, std::string_view text) {
  const auto value = TextToFloating(text, kind);
  return value && std::isfinite(*value) ? LiteralOf(kind, value) : std::nullopt;
}

std::optional<Syntax> NumberLiteral(std::string_view text) {
  const std::size_t digits_end = text.find_last_of("0123456789.") + 1;
  const std::string suffix = FoldCase(text.substr(digits_end));
  text = text.substr(0, digits_end);
  const auto integer = [&](TypeKind kind) { return LiteralOf(kind, TextToInteger(text, kind)); };
  if (suffix == "y") return integer(TypeKind::kByte);
  if (suffix == "s") return integer(TypeKind::kShort);
  if (suffix == "l") return integer(TypeKind::kLong);
  if (suffix == "bd") return DecimalLiteral(text);
  if (suffix == "f") return FloatingLiteral(TypeKind::kFloat, text);
  if (suffix == "d" || text.contains('e') || text.contains('E')) {
    return FloatingLiteral(TypeKind::kDouble, text);
  }
  if (auto literal = integer(TypeKind::kInteger)) return literal;
  if (auto literal = integer(TypeKind::kLong)) return literal;
  return DecimalLiteral(text);
}

Syntax ParseNumberLiteral(TokenStream& tokens) {
  const std::string sign = tokens.Accept("-") ? "-" : "";
  const Token& token = tokens.Next();
  auto literal = NumberLiteral(sign + token.text);
  if (!literal) {
    tokens.FailAt(token, std::format("the number {} does not fit its type. Write it with fewer "
                                     "digits, or with the suffix D for a double",
                                     Quoted(sign + token.text)));
  }
  return *std::move(literal);
}

std::optional<Syntax> TypedLiteral(TypeKind kind, const std::string& text) {
  if (kind == TypeKind::kBinary) return LiteralOf(kind, BytesOfHex(text));
  if (kind == TypeKind::kDate) return LiteralOf(kind, TextToDate(text));
  if (kind == TypeKind::kTimestampNtz) {
    // A cast ignores a zone, but a literal may not have one.
    const auto parsed = TextToDateTime(text);
    if (parsed && parsed->offset_micros) return std::nullopt;
  }
  return LiteralOf(kind, TextToTimestamp(text, kind));
}

std::optional<Syntax> ParseTypedLiteral(TokenStream& tokens) {
  const bool is_binary = tokens.Peek().Is("X");
  const auto type = is_binary ? Type{TypeKind::kBinary} : TypeNamed(tokens.Peek());
  if (!type || !(is_binary || IsDateOrTimestamp(*type))) return std::nullopt;
  tokens.Next();
  const Token& text = tokens.Next();
  auto literal = TypedLiteral(type->kind, text.text);
  if (!literal) {
    tokens.FailAt(text, std::format("{} is not a valid {}. Write it like {}", Quoted(text.text),
                                    ToString(*type), is_binary ? "'1F00'" : ExampleText(*type)));
  }
  return literal;
}

std::string StringToSql(std::string_view text) {
  std::string sql = "'";
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // Spark substitutes ${variables} even inside quotes, and only its newer versions read ''.
    if (byte < ' ' || text.substr(i).starts_with("${")) {
      sql += std::format("\\u{:04X}", byte);
      continue;
    }
    if (byte == '\'' || byte == '\\') sql += '\\';
    sql += text[i];
  }
  return sql + "'";
}

std::string BinaryToSql(std::string_view bytes) {
  std::string sql = "X'";
  for (const char byte : bytes) sql += std::format("{:02X}", static_cast<unsigned char>(byte));
  return sql + "'";
}

}  // namespace

std::optional<Syntax> ParseLiteral(TokenStream& tokens) {
  if (tokens.Peek(tokens.Peek().Is("-") ? 1 : 0).kind == TokenKind::kNumber) {
    return ParseNumberLiteral(tokens);
  }
  if (tokens.Peek().kind == TokenKind::kString) {
    std::string text;
    while (tokens.Peek().kind == TokenKind::kString) text += tokens.Next().text;
    return Syntax{.type = {TypeKind::kString}, .value = std::move(text)};
  }
  if (tokens.Accept("NULL")) return Syntax{};
  if (tokens.Accept("TRUE")) return Syntax{.type = {TypeKind::kBoolean}, .value = std::int64_t{1}};
  if (tokens.Accept("FALSE")) return Syntax{.type = {TypeKind::kBoolean}, .value = std::int64_t{0}};
  return tokens.Peek(1).kind == TokenKind::kString ? ParseTypedLiteral(tokens) : std::nullopt;
}

std::optional<Syntax> DecimalLiteral(std::string_view text) {
  const std::size_t e = std::min(text.find_first_of("eE"), text.size());
  const auto exponent = e == text.size() ? 0 : TextToInteger(text.substr(e + 1), TypeKind::kShort);
  if (!exponent) return std::nullopt;
  const std::size_t point = text.find('.');
  const auto fraction_digits = static_cast<std::int64_t>(point < e ? e - point - 1 : 0);
  if (fraction_digits - *exponent > kMaxDecimalPrecision) return std::nullopt;
  const auto scale = static_cast<int>(std::max<std::int64_t>(fraction_digits - *exponent, 0));
  const auto parsed = ParseDecimal(text, kMaxDecimalPrecision, scale);
  if (!parsed) return std::nullopt;
  int precision = std::max(scale, 1);
  while (!FitsPrecision(parsed->unscaled, precision)) ++precision;
  return Syntax{.type = Type::Decimal(precision, scale), .value = parsed->unscaled};
}

std::string LiteralToSql(const Type& type, const Constant& value) {
  if (IsNull(value)) return "NULL";
  const std::string text = ValueToText(type, value);
  switch (type.kind) {
    case TypeKind::kBoolean:
      return ToUpperCase(text);
    case TypeKind::kByte:
      return text + "Y";
    case TypeKind::kShort:
      return text + "S";
    case TypeKind::kInteger:
      return std::string(text);
    case TypeKind::kLong:
      return text + "L";
    case TypeKind::kFloat:
      return text + "F";
    case TypeKind::kDouble:
      return text + "D";
    case TypeKind::kDecimal:
      return text + (type.scale == 0 ? "BD" : "");
    case TypeKind::kString:
      return StringToSql(text);
    case TypeKind::kBinary:
      return BinaryToSql(text);
    case TypeKind::kTimestamp:
      // With its zone, so that a Spark session in another zone reads the same instant.
      return "TIMESTAMP '" + text + "Z'";
    default:
      return TypeToSql(type) + " '" + text + "'";
  }
}

std::optional<std::string> BytesOfHex(std::string digits) {
  if (digits.size() % 2 != 0) digits.insert(0, "0");
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    const char* pair = digits.data() + i;
    std::uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string InBackticks(std::string_view name) {
  std::string sql = "`";
  for (const char c : name) sql.append(c == '`' ? 2 : 1, c);
  return sql + "`";
}

}  // namespace fluvial::expr
