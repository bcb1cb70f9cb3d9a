#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "expr/lexer.h"
#include "expr/syntax.h"

// Literals and type names, to and from SQL.

namespace fluvial::expr {

/// Reads a literal if one comes next. A minus before a number is part of it.
std::optional<Syntax> ParseLiteral(TokenStream& tokens);

/// The type that this one word names, still without its digits or children.
std::optional<Type> TypeNamed(const Token& token);

/// Reads any type, such as `MAP<STRING, STRUCT<a: INT NOT NULL COMMENT 'x'>>`. The length of a
/// CHAR or VARCHAR is dropped. Throws kInvalidExpression or kLimitExceeded.
Type ParseType(TokenStream& tokens);

/// Digits with a sign, point or exponent, in the narrowest decimal type that holds them as written.
std::optional<Syntax> DecimalLiteral(std::string_view text);

/// An odd number of digits counts as having a zero before them.
std::optional<std::string> BytesOfHex(std::string digits);

std::string LiteralToSql(const Type& type, const Constant& value);
std::string TypeToSql(const Type& type);
std::string InBackticks(std::string_view name);

}  // namespace fluvial::expr
