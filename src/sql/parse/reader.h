#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/lexer.h"
#include "sql/parse/statement.h"

namespace fluvial::sql {

using Keywords = std::initializer_list<std::string_view>;

bool IsOneOf(const expr::Token& token, Keywords keywords);

/// Reads the pieces that statements have in common. A phrase is keywords or symbols with one space
/// between them. What fails throws kInvalidExpression, pointing at the place.
class Reader {
 public:
  explicit Reader(std::shared_ptr<const SqlStatement> statement);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  const std::shared_ptr<const SqlStatement>& statement() const { return statement_; }
  expr::TokenStream& tokens() { return tokens_; }
  const expr::Token& Peek(std::size_t ahead = 0) const { return tokens_.Peek(ahead); }

  bool AtEnd() const { return Peek().kind == expr::TokenKind::kEnd; }
  bool At(std::string_view phrase) const;
  bool Accept(std::string_view phrase);
  void Expect(std::string_view phrase);

  [[noreturn]] void FailHere(std::string_view problem) const { tokens_.FailAt(Peek(), problem); }
  [[noreturn]] void FailExpected(std::string_view wanted) const { tokens_.FailExpected(wanted); }

  /// Throws kUnsupportedFeature.
  [[noreturn]] void Unsupported(std::string_view what, std::string_view remedy) const;
  /// Unsupported, if one of the phrases comes next.
  void Refuse(Keywords phrases, std::string_view remedy) const;

  /// Without its quotes.
  std::string Name(std::string_view wanted = "the name of a column");
  /// A column and the fields below it.
  std::vector<std::string> Path();
  std::string String(std::string_view wanted);
  std::int64_t Integer(std::string_view wanted);
  /// The text of an expression or a type, once it has parsed.
  std::string ExpressionText();
  std::string TypeText();
  std::optional<std::string> Where();
  /// A string, or words with points between them.
  std::string Key();
  /// A string, or a word or a number as it is written.
  std::string PlainValue();
  /// ('key' = 'value', ...)
  std::map<std::string, std::string> Properties();

  TableName Table();
  /// With points between its parts.
  std::string CatalogName(std::string_view wanted);
  /// VERSION AS OF or TIMESTAMP AS OF, if one comes next.
  bool AtTimeTravel(std::size_t ahead = 0) const;
  AsOf TimeTravel();
  /// `[AS] name`, where the name is none of the keywords that may follow.
  std::optional<std::string> Alias(Keywords followers);

  /// One or more, with commas between them.
  template <typename Read>
  auto List(const Read& read) {
    std::vector<decltype(read())> items;
    do {
      items.push_back(read());
    } while (Accept(","));
    return items;
  }

  template <typename Read>
  auto Bracketed(const Read& read) {
    Expect("(");
    auto items = List(read);
    if (!Accept(")")) FailExpected("',' or ')'");
    return items;
  }

  std::vector<std::string> BracketedNames();
  /// Paths as SQL, in brackets or not.
  std::vector<std::string> Columns();

 private:
  std::string TextSince(std::size_t offset) const;

  std::shared_ptr<const SqlStatement> statement_;
  std::string lexable_;
  expr::TokenStream tokens_;
};

/// As the API takes a column.
std::string PathToSql(std::span<const std::string> path);

// The grammar, in parts. Each starts after the words that it is named for.

Statement ParseCreate(Reader& reader);
Statement ParseReplace(Reader& reader);
Statement ParseAlterTable(Reader& reader);
Statement ParseCommentOnTable(Reader& reader);
Statement ParseInsert(Reader& reader);
Statement ParseTruncate(Reader& reader);
Statement ParseDeleteFrom(Reader& reader);
Statement ParseUpdate(Reader& reader);
Statement ParseMerge(Reader& reader);

Statement ParseBegin(Reader& reader);
Statement ParseCommit(Reader& reader);
Statement ParseRollback(Reader& reader);
Statement ParseUse(Reader& reader);
Statement ParseCreateSchema(Reader& reader);
Statement ParseAlterSchema(Reader& reader);
Statement ParseAlterCatalog(Reader& reader);
Statement ParseAlterView(Reader& reader);
Statement ParseDropSchema(Reader& reader);
Statement ParseDropTable(Reader& reader);
Statement ParseRefresh(Reader& reader);
Statement ParseShowSchemas(Reader& reader);
Statement ParseShowTables(Reader& reader);
Statement ParseShowViews(Reader& reader);

/// A whole statement about users, groups, tokens or grants, if one comes next.
std::optional<Statement> ParseAccess(Reader& reader);
/// [SET] OWNER TO, if that comes next.
std::optional<Statement> ParseOwner(Reader& reader, const SubjectName& of);

bool AtKey(const Reader& reader, bool is_of_column);
/// With any CONSTRAINT before it. Inside the definition of `column` it lists no columns.
KeyDefinition ParseKey(Reader& reader, const std::optional<std::string>& column = std::nullopt);

/// Its type and what follows that. Without `keys` it may have none.
void ParseColumnBody(Reader& reader, ColumnDefinition& column,
                     std::vector<KeyDefinition>* keys = nullptr);
/// The columns of CLUSTER BY, which are none for NONE.
std::vector<std::string> ParseClusterBy(Reader& reader);

bool AtQuery(const Reader& reader);
/// Up to the end of the statement, or a bracket that it did not open.
Query ParseQuery(Reader& reader);
/// A table, a file or one of our table functions, with any time travel.
Relation ParseRelation(Reader& reader);

}  // namespace fluvial::sql
