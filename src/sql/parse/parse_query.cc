#include <vector>

#include "base/calendar.h"
#include "base/text.h"
#include "sql/parse/parse.h"
#include "sql/parse/reader.h"

namespace fluvial::sql {
namespace {

/// DuckDB has a lower limit of its own on most nesting, but not on all.
constexpr std::size_t kMaxQueryDepth = 256;

bool AtTableFunction(const Reader& reader) {
  return reader.Peek(1).Is("(") && IsOneOf(reader.Peek(), {"table_changes", "table_changes_by_path",
                                                           "table_history", "table_files"});
}

/// The words and points of a name that comes next.
std::size_t TokensOfName(const Reader& reader) {
  if (!reader.Peek().is_name()) return 0;
  std::size_t count = 1;
  while (reader.Peek(count).Is(".") && reader.Peek(count + 1).is_name()) count += 2;
  return count;
}

bool AtRelation(const Reader& reader) {
  if (AtTableFunction(reader) ||
      (reader.Peek().is_name() && reader.AtTimeTravel(TokensOfName(reader))))
    return true;
  return IsOneOf(reader.Peek(), {"delta", "csv", "json", "parquet"}) && reader.Peek(1).Is(".");
}

/// In a query, where a backslash is no escape.
std::string PlainString(Reader& reader, std::string_view wanted) {
  const expr::Token& token = reader.Peek();
  std::string lexed = reader.String(wanted);
  const std::string_view written =
      std::string_view(reader.statement()->text).substr(token.offset, token.end - token.offset);
  if (!written.starts_with('\'')) return lexed;
  std::string text;
  for (std::size_t i = 1; i + 1 < written.size(); i += written[i] == '\'' ? 2 : 1)
    text += written[i];
  return text;
}

/// Spark puts the table's name in a string.
TableName TableArgument(Reader& reader) {
  const expr::Token& token = reader.Peek();
  if (token.kind != expr::TokenKind::kString) return reader.Table();
  const std::string text = PlainString(reader, "a table");
  if (!text.contains('`')) return {TableName::Kind::kName, text};
  try {
    Reader inner(std::make_shared<const SqlStatement>(text));
    TableName table = inner.Table();
    if (!inner.AtEnd()) inner.FailExpected("the end");
    return table;
  } catch (const Error&) {
    reader.tokens().FailAt(token, "this names no table. Write 'delta.`PATH`'");
  }
}

AsOf ChangesBound(Reader& reader) {
  if (reader.Peek().kind == expr::TokenKind::kNumber) return reader.Integer("a version");
  return expr::Expression::Parse(reader.tokens());
}

bool AtAlias(const Reader& reader) {
  return reader.Peek().is_name() &&
         !IsOneOf(reader.Peek(),
                  {"ANTI",    "ASOF",   "CROSS", "EXCEPT",      "FETCH", "FOR",        "FULL",
                   "GROUP",   "HAVING", "INNER", "INTERSECT",   "JOIN",  "LEFT",       "LIMIT",
                   "NATURAL", "OFFSET", "ON",    "ORDER",       "PIVOT", "POSITIONAL", "QUALIFY",
                   "RIGHT",   "SELECT", "SEMI",  "TABLESAMPLE", "UNION", "UNPIVOT",    "USING",
                   "WHERE",   "WINDOW", "WITH"});
}

void RefuseSparkForms(const Reader& reader) {
  // DuckDB would take it for text that starts with an x.
  if (reader.Peek().Is("X") && reader.Peek(1).kind == expr::TokenKind::kString &&
      reader.Peek(1).offset == reader.Peek().end) {
    reader.Unsupported("X'...' in a query", "Use unhex('...')");
  }
  const auto has_zone = [&](std::size_t ahead) {
    const auto time = reader.Peek(ahead).kind == expr::TokenKind::kString
                          ? ParseDateTime(Trim(reader.Peek(ahead).text))
                          : std::nullopt;
    return time && time->offset_micros.value_or(0) != 0;
  };
  if ((reader.Peek().Is("TIMESTAMP") && has_zone(1)) ||
      (IsOneOf(reader.Peek(1), {"::", "AS"}) && reader.Peek(2).Is("TIMESTAMP") &&
       !reader.Peek(3).Is("WITH") && has_zone(0)))
    reader.Unsupported("TIMESTAMP with a zone in a query, which would drop the zone,",
                       "Write TIMESTAMPTZ");
  // DuckDB would take it for a 0 with an alias.
  if (reader.Peek().kind == expr::TokenKind::kWord &&
      FoldCase(reader.Peek().text).starts_with("0x"))
    reader.Unsupported("0x... in a query", "Write the number in decimal");
  if (reader.At("DESCRIBE HISTORY"))
    reader.Unsupported("DESCRIBE HISTORY in a query", "Use table_history(...)");
}

/// Knows where a query names a table, so that delta.`x` elsewhere stays a column.
class TablePlaces {
 public:
  bool expects_table() const { return expects_table_; }
  /// SUMMARIZE takes a table's name or a query, but no function.
  bool lacks_from() const { return after_summarize_; }
  std::size_t depth() const { return in_from_.size() - 1; }

  void PassTable() { expects_table_ = false; }

  void Pass(const expr::Token& token) {
    const bool after_distinct = std::exchange(after_distinct_, token.Is("DISTINCT"));
    after_summarize_ = token.Is("SUMMARIZE");
    const bool after_function =
        std::exchange(after_function_, IsOneOf(token, {"EXTRACT", "OVERLAY", "SUBSTRING", "TRIM"}));
    const bool was_expected = std::exchange(expects_table_, false);
    if (IsOneOf(token, {"(", "[", "{"})) {
      in_from_.push_back(was_expected);
      takes_from_.push_back(after_function);
      expects_table_ = was_expected;
    } else if (IsOneOf(token, {")", "]", "}"})) {
      in_from_.pop_back();
      takes_from_.pop_back();
    } else if ((token.Is("FROM") && !after_distinct && !takes_from_.back()) || token.Is("JOIN")) {
      in_from_.back() = true;
      expects_table_ = true;
    } else if (IsOneOf(token, {"SELECT", "WHERE", "GROUP", "HAVING", "ORDER", "QUALIFY", "WINDOW",
                               "VALUES"})) {
      in_from_.back() = false;
    } else if (token.Is(",")) {
      expects_table_ = in_from_.back();
    } else {
      expects_table_ = IsOneOf(token, {"PIVOT", "UNPIVOT", "SUMMARIZE"});
    }
  }

 private:
  /// For each open bracket, whether its commas separate tables.
  std::vector<bool> in_from_ = {false};
  /// For each, whether it is a function's, in which FROM comes before a value.
  std::vector<bool> takes_from_ = {false};
  bool after_function_ = false;
  bool expects_table_ = false;
  bool after_distinct_ = false;
  bool after_summarize_ = false;
};

/// Where a table is expected: reads one that DuckDB must not look for by itself.
bool AcceptTable(Reader& reader, const TablePlaces& places, Query& query) {
  const expr::Token& first = reader.Peek();
  const std::size_t tokens = TokensOfName(reader);
  const bool is_relation = AtRelation(reader);
  if (!is_relation && (tokens <= 1 || reader.Peek(tokens).Is("("))) {
    if (tokens == 1 && !reader.Peek(1).Is("(")) query.bare_names.insert(FoldCase(first.text));
    return false;
  }
  if (places.lacks_from())
    query.edits.push_back({first.offset, first.offset, std::nullopt, "FROM "});
  Relation relation = ParseRelation(reader);
  Query::Edit& edit = query.edits.emplace_back(first.offset, reader.Peek().offset);
  edit.text = AtAlias(reader) ? " " : " AS " + InDoubleQuotes(relation.table.alias()) + " ";
  if (is_relation) {
    edit.relation = std::move(relation);
  } else {
    edit.qualified_name = FoldCase(relation.table.text);
  }
  return true;
}

/// What may be SCHEMA.TABLE.COLUMN.
struct LongColumn {
  std::string table;
  // Of the schema and its point.
  std::size_t begin;
  std::size_t end;
};

/// DuckDB knows such a table by its last name alone.
void LeaveOutSchemasOfColumns(std::span<const LongColumn> columns, Query& query) {
  std::set<std::string> tables;
  for (const Query::Edit& edit : query.edits) {
    if (edit.qualified_name && edit.text != " ") tables.insert(*edit.qualified_name);
  }
  for (const LongColumn& column : columns) {
    if (!tables.contains(column.table)) continue;
    const auto place = std::ranges::lower_bound(query.edits, column.begin, {}, &Query::Edit::begin);
    const Query::Edit omission{column.begin, column.end};
    if (place != query.edits.end() && place->begin == column.begin) {
      *place = omission;
    } else {
      query.edits.insert(place, omission);
    }
  }
}

}  // namespace

Relation ParseRelation(Reader& reader) {
  Relation relation;
  if (!AtTableFunction(reader)) {
    relation.table = reader.Table();
    relation.as_of = reader.TimeTravel();
    return relation;
  }
  const expr::Token& function = reader.tokens().Next();
  reader.Expect("(");
  relation.table = function.Is("table_changes_by_path")
                       ? TableName{TableName::Kind::kDelta, PlainString(reader, "a path")}
                       : TableArgument(reader);
  if (function.Is("table_history")) {
    relation.kind = Relation::Kind::kHistory;
  } else if (function.Is("table_files")) {
    relation.kind = Relation::Kind::kFiles;
    relation.as_of = reader.TimeTravel();
  } else {
    relation.kind = Relation::Kind::kChanges;
    if (!reader.Accept(","))
      reader.FailExpected("',' and the version or time at which the changes start");
    relation.as_of = ChangesBound(reader);
    if (reader.Accept(",")) relation.until = ChangesBound(reader);
  }
  reader.Expect(")");
  return relation;
}

bool AtQuery(const Reader& reader) {
  std::size_t ahead = 0;
  while (reader.Peek(ahead).Is("(")) ++ahead;
  const expr::Token& first = reader.Peek(ahead);
  // In brackets, a word with no more than a comma or a bracket after it is the name of a column.
  return IsOneOf(first, {"SELECT", "FROM", "WITH", "VALUES", "PIVOT", "UNPIVOT", "SUMMARIZE"}) &&
         !IsOneOf(reader.Peek(ahead + 1), {",", ")"});
}

Query ParseQuery(Reader& reader) {
  if (!AtQuery(reader)) reader.FailExpected("a query");
  Query query{.statement = reader.statement(), .begin = reader.Peek().offset};
  TablePlaces places;
  std::vector<LongColumn> long_columns;
  bool in_with = reader.At("WITH");
  while (!reader.AtEnd() && (places.depth() > 0 || !IsOneOf(reader.Peek(), {")", "]", "}"}))) {
    const expr::Token& token = reader.Peek();
    RefuseSparkForms(reader);
    if (places.depth() == 0 && IsOneOf(token, {"SELECT", "FROM"})) in_with = false;
    if (in_with && places.depth() == 0 && IsOneOf(token, {"INSERT", "UPDATE", "DELETE", "MERGE"}) &&
        !IsOneOf(reader.Peek(1), {"AS", "("})) {
      reader.Unsupported("WITH before a change", "Put it inside the query");
    }
    if (places.expects_table() && AcceptTable(reader, places, query)) {
      places.PassTable();
      continue;
    }
    if (TokensOfName(reader) >= 3 && reader.Peek(3).Is("."))
      long_columns.push_back(
          {FoldCase(token.text + "." + reader.Peek(2).text), token.offset, reader.Peek(2).offset});
    if (token.kind == expr::TokenKind::kBacktickName)
      query.edits.push_back({token.offset, token.end, std::nullopt, InDoubleQuotes(token.text)});
    if (places.depth() > kMaxQueryDepth) {
      Fail(ErrorCode::kLimitExceeded,
           "the query has brackets more than {} levels deep. Simplify it.", kMaxQueryDepth);
    }
    places.Pass(reader.tokens().Next());
  }
  query.end = reader.Peek().offset;
  LeaveOutSchemasOfColumns(long_columns, query);
  return query;
}

}  // namespace fluvial::sql
