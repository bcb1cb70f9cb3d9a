#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expression.h"

namespace fluvial::expr {

enum class TokenKind {
  kEnd,
  kWord,  ///< A keyword or a bare name: which, the parser decides.
  kBacktickName,
  kDoubleQuotedName,
  kString,
  kNumber,  ///< Without its sign, with its suffix.
  kSymbol,
};

struct Token {
  TokenKind kind;
  std::string text;     ///< Without quotes and escapes.
  std::size_t offset;   ///< In bytes, from the start of the source.
  std::size_t end = 0;  ///< The offset just after it, quotes included.

  /// Whether this is the symbol, or the keyword in any letter case.
  bool Is(std::string_view symbol_or_keyword) const;

  bool is_name() const { return kind >= TokenKind::kWord && kind <= TokenKind::kDoubleQuotedName; }
};

/// The tokens of some SQL, which must outlive this, and a place among them. A query in brackets is
/// DuckDB's SQL, so a backslash in its strings escapes nothing.
class TokenStream {
 public:
  /// Throws kInvalidExpression.
  TokenStream(std::string_view source, Dialect dialect);

  std::string_view source() const { return source_; }

  /// Beyond the last token lies kEnd.
  const Token& Peek(std::size_t ahead = 0) const;
  const Token& Next();

  /// Moves past the next token if it is this symbol or keyword.
  bool Accept(std::string_view symbol_or_keyword);
  void Expect(std::string_view symbol_or_keyword);

  /// Whether a bracket comes next, and then SELECT, WITH, VALUES or FROM start a query.
  bool AtSubquery() const;

  /// Moves past a bracket and the one that closes it, and returns the source between them.
  std::string_view TakeBracketed();

  /// Throws kInvalidExpression, showing the source with a mark under the token.
  [[noreturn]] void FailAt(const Token& token, std::string_view problem) const;

  /// FailAt the next token, which is not what was `wanted`.
  [[noreturn]] void FailExpected(std::string_view wanted) const;

 private:
  std::string_view source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

}  // namespace fluvial::expr
