#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "expr/literals.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

struct TypeName {
  std::string_view name;
  TypeKind kind;
};

// The first name of each kind is the one that is printed.
constexpr auto kTypeNames = std::to_array<TypeName>({
    {"BOOLEAN", TypeKind::kBoolean},
    {"TINYINT", TypeKind::kByte},
    {"BYTE", TypeKind::kByte},
    {"SMALLINT", TypeKind::kShort},
    {"SHORT", TypeKind::kShort},
    {"INT", TypeKind::kInteger},
    {"INTEGER", TypeKind::kInteger},
    {"BIGINT", TypeKind::kLong},
    {"LONG", TypeKind::kLong},
    {"FLOAT", TypeKind::kFloat},
    {"REAL", TypeKind::kFloat},
    {"DOUBLE", TypeKind::kDouble},
    {"DECIMAL", TypeKind::kDecimal},
    {"DEC", TypeKind::kDecimal},
    {"NUMERIC", TypeKind::kDecimal},
    {"STRING", TypeKind::kString},
    {"VARCHAR", TypeKind::kString},
    {"CHAR", TypeKind::kString},
    {"BINARY", TypeKind::kBinary},
    {"DATE", TypeKind::kDate},
    {"TIMESTAMP", TypeKind::kTimestamp},
    {"TIMESTAMP_LTZ", TypeKind::kTimestamp},
    {"TIMESTAMP_NTZ", TypeKind::kTimestampNtz},
    {"VOID", TypeKind::kVoid},
    {"VARIANT", TypeKind::kVariant},
    {"STRUCT", TypeKind::kStruct},
    {"ARRAY", TypeKind::kArray},
    {"MAP", TypeKind::kMap},
    // DuckDB's.
    {"BOOL", TypeKind::kBoolean},
    {"TEXT", TypeKind::kString},
    {"BLOB", TypeKind::kBinary},
    {"BYTEA", TypeKind::kBinary},
    {"TIMESTAMPTZ", TypeKind::kTimestamp},
});

int ParseTypeArgument(TokenStream& tokens) {
  const auto number = ParseNumber<int>(tokens.Peek().text);
  if (tokens.Peek().kind != TokenKind::kNumber || !number) tokens.FailExpected("a whole number");
  tokens.Next();
  return *number;
}

Type ParseTypeAtDepth(TokenStream& tokens, int depth);

Type ParseDecimalDigits(TokenStream& tokens, const Token& name) {
  if (!tokens.Accept("(")) return Type::Decimal(10, 0);
  const int precision = ParseTypeArgument(tokens);
  const int scale = tokens.Accept(",") ? ParseTypeArgument(tokens) : 0;
  tokens.Expect(")");
  if (precision < 1 || precision > kMaxDecimalPrecision || scale > precision) {
    tokens.FailAt(name,
                  "a decimal needs a precision from 1 to 38, and a scale no larger than that");
  }
  return Type::Decimal(precision, scale);
}

Field ParseStructField(TokenStream& tokens, int depth) {
  if (!tokens.Peek().is_name()) tokens.FailExpected("the name of a field");
  Field field{tokens.Next().text};
  tokens.Accept(":");
  field.type = ParseTypeAtDepth(tokens, depth);
  if (tokens.Accept("NOT")) {
    tokens.Expect("NULL");
    field.nullable = false;
  }
  if (tokens.Accept("COMMENT")) {
    if (tokens.Peek().kind != TokenKind::kString) tokens.FailExpected("a comment in single quotes");
    AppendJsonString(tokens.Next().text, field.metadata["comment"]);
  }
  return field;
}

Type ParseNestedType(TokenStream& tokens, TypeKind kind, int depth) {
  if (depth > kMaxTypeDepth) {
    Fail(ErrorCode::kLimitExceeded, "a type is nested more than {} levels deep. Flatten it.",
         kMaxTypeDepth);
  }
  Type type = Type::Struct({});
  if (kind == TypeKind::kStruct && tokens.Accept("<>")) return type;
  tokens.Expect("<");
  if (kind == TypeKind::kArray) {
    type = Type::Array(ParseTypeAtDepth(tokens, depth));
  } else if (kind == TypeKind::kMap) {
    Type key = ParseTypeAtDepth(tokens, depth);
    tokens.Expect(",");
    type = Type::Map(std::move(key), ParseTypeAtDepth(tokens, depth));
  } else {
    while (type.children.empty() ? !tokens.Peek().Is(">") : tokens.Accept(",")) {
      if (type.Find(tokens.Peek().text)) {
        tokens.FailAt(tokens.Peek(), "the struct has two fields of this name. Rename one");
      }
      type.children.push_back(ParseStructField(tokens, depth));
    }
  }
  tokens.Expect(">");
  return type;
}

Type ParseTypeAtDepth(TokenStream& tokens, int depth) {
  const Token& name = tokens.Peek();
  if (name.kind != TokenKind::kWord) tokens.FailExpected("a type");
  auto type = TypeNamed(tokens.Next());
  if (!type) {
    tokens.FailAt(name, std::format("the type {} is not supported. Use BOOLEAN, TINYINT, SMALLINT, "
                                    "INT, BIGINT, FLOAT, DOUBLE, DECIMAL, STRING, BINARY, DATE, "
                                    "TIMESTAMP, TIMESTAMP_NTZ, VARIANT, STRUCT, ARRAY or MAP",
                                    Quoted(name.text)));
  }
  if (type->is_nested()) return ParseNestedType(tokens, type->kind, depth + 1);
  if (type->kind == TypeKind::kDecimal) return ParseDecimalDigits(tokens, name);
  if (name.Is("DOUBLE")) tokens.Accept("PRECISION");
  if (name.Is("TIMESTAMP") && tokens.Peek(1).Is("TIME")) {
    if (!tokens.Accept("WITH")) {
      tokens.Expect("WITHOUT");
      type->kind = TypeKind::kTimestampNtz;
    }
    tokens.Expect("TIME");
    tokens.Expect("ZONE");
  }
  // In a cast Spark ignores the length.
  if ((name.Is("CHAR") || name.Is("VARCHAR")) && tokens.Accept("(")) {
    ParseTypeArgument(tokens);
    tokens.Expect(")");
  }
  return *type;
}

std::string StructFieldToSql(const Field& field) {
  std::string sql = InBackticks(field.name) + ": " + TypeToSql(field.type);
  if (!field.nullable) sql += " NOT NULL";
  if (const auto found = field.metadata.find("comment"); found != field.metadata.end()) {
    const auto comment = nlohmann::json::parse(found->second, nullptr, false);
    if (const auto* text = comment.get_ptr<const std::string*>()) {
      sql += " COMMENT " + LiteralToSql({TypeKind::kString}, *text);
    }
  }
  return sql;
}

}  // namespace

std::optional<Type> TypeNamed(const Token& token) {
  for (const auto& [name, kind] : kTypeNames) {
    if (token.Is(name)) return Type{kind};
  }
  return std::nullopt;
}

Type ParseType(TokenStream& tokens) { return ParseTypeAtDepth(tokens, 0); }

std::string TypeToSql(const Type& type) {
  if (type.kind == TypeKind::kDecimal) return ToUpperCase(ToString(type));
  std::string name(std::ranges::find(kTypeNames, type.kind, &TypeName::kind)->name);
  if (!type.is_nested()) return name;
  std::vector<std::string> children;
  children.reserve(type.children.size());
  for (const Field& child : type.children) {
    children.push_back(type.kind == TypeKind::kStruct ? StructFieldToSql(child)
                                                      : TypeToSql(child.type));
  }
  return name + "<" + Join(children) + ">";
}

}  // namespace fluvial::expr
