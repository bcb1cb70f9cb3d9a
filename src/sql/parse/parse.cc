#include "sql/parse/parse.h"

#include <array>
#include <chrono>
#include <cmath>

#include "base/text.h"
#include "sql/parse/reader.h"
#include "sql/parse/script.h"

namespace fluvial::sql {
namespace {

Statement ParseOptimize(Reader& reader) {
  Optimize optimize{reader.Table()};
  optimize.options.full = reader.Accept("FULL");
  optimize.options.where = reader.Where();
  if (reader.Accept("ZORDER BY")) optimize.options.zorder_by = reader.Columns();
  return optimize;
}

Statement ParseReorg(Reader& reader) {
  reader.Accept("TABLE");
  Purge purge{reader.Table()};
  purge.options.where = reader.Where();
  reader.Expect("APPLY (");
  reader.Refuse({"UPGRADE UNIFORM"}, "REORG can only PURGE");
  reader.Expect("PURGE )");
  return purge;
}

std::chrono::milliseconds ParseRetention(Reader& reader) {
  constexpr double kMaxHours = 1e9;
  const auto hours = ParseNumber<double>(reader.Peek().text);
  if (reader.Peek().kind != expr::TokenKind::kNumber || !hours || *hours > kMaxHours)
    reader.FailExpected("a number of hours");
  reader.tokens().Next();
  reader.Expect("HOURS");
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double, std::chrono::hours::period>(*hours));
}

Statement ParseVacuum(Reader& reader) {
  Vacuum vacuum{reader.Table(), {.dry_run = false}};
  while (true) {
    reader.Refuse({"USING INVENTORY"}, "Leave it out: VACUUM lists the table's folder");
    if (!vacuum.options.retention && reader.Accept("RETAIN")) {
      vacuum.options.retention = ParseRetention(reader);
    } else if (reader.Accept("DRY RUN")) {
      vacuum.options.dry_run = true;
    } else if (reader.Accept("LITE")) {
      vacuum.options.unlisted_files = false;
    } else if (!reader.Accept("FULL")) {
      return vacuum;
    }
  }
}

Statement ParseRestore(Reader& reader) {
  reader.Accept("TABLE");
  Restore restore{reader.Table()};
  reader.Accept("TO");
  if (!reader.AtTimeTravel()) reader.FailExpected("VERSION AS OF or TIMESTAMP AS OF");
  restore.as_of = reader.TimeTravel();
  return restore;
}

Statement ParseConvert(Reader& reader) {
  reader.Expect("TO DELTA");
  reader.Refuse({"ICEBERG"}, "Only a folder of Parquet files can be converted");
  if (!reader.At("parquet .") && !reader.At("delta .")) reader.FailExpected("parquet.`PATH`");
  Convert convert{{TableName::Kind::kDelta, reader.Table().text}};
  convert.options.collect_statistics = !reader.Accept("NO STATISTICS");
  if (!reader.Accept("PARTITIONED BY")) return convert;
  convert.options.partition_by = reader.Bracketed([&] {
    ColumnDefinition column{reader.Name()};
    ParseColumnBody(reader, column);
    return column;
  });
  return convert;
}

Statement ParseGenerate(Reader& reader) {
  reader.Expect("symlink_format_manifest FOR TABLE");
  return GenerateManifests{reader.Table()};
}

Statement ParseDescribe(Reader& reader) {
  // Alone, one of these words is the name of a view.
  const auto accept = [&](std::string_view word) {
    return reader.Peek(1).kind != expr::TokenKind::kEnd && reader.Accept(word);
  };
  if (accept("DETAIL")) return DescribeDetail{reader.Table()};
  if (accept("HISTORY")) {
    DescribeHistory history{reader.Table()};
    if (reader.Accept("LIMIT")) history.options.limit = reader.Integer("a number of versions");
    return history;
  }
  if (accept("QUERY") || AtQuery(reader)) return DescribeColumns{ParseQuery(reader)};
  accept("TABLE");
  reader.Refuse({"EXTENDED", "FORMATTED"}, "Use DESCRIBE DETAIL");
  return DescribeColumns{ParseRelation(reader)};
}

Statement ParseShowProperties(Reader& reader) {
  ShowProperties show{reader.Table()};
  if (!reader.Accept("(")) return show;
  show.key = reader.Key();
  reader.Expect(")");
  return show;
}

Statement ParseDropView(Reader& reader) {
  const bool if_exists = reader.Accept("IF EXISTS");
  return DropView{reader.CatalogName("the name of a view"), if_exists};
}

Statement ParseSet(Reader& reader) {
  Set set{reader.Key()};
  reader.Expect("=");
  if (reader.AtEnd() || reader.Peek(1).kind == expr::TokenKind::kEnd) {
    set.value = reader.PlainValue();
    return set;
  }
  // As in Spark, several words need no quotes.
  set.value = reader.statement()->text.substr(reader.Peek().offset);
  while (!reader.AtEnd()) reader.tokens().Next();
  return set;
}

using Grammar = Statement (*)(Reader&);

constexpr auto kStatements = std::to_array<std::pair<std::string_view, Grammar>>({
    {"ALTER CATALOG", ParseAlterCatalog},
    {"ALTER DATABASE", ParseAlterSchema},
    {"ALTER SCHEMA", ParseAlterSchema},
    {"ALTER TABLE", ParseAlterTable},
    {"ALTER VIEW", ParseAlterView},
    {"BEGIN", ParseBegin},
    {"COMMENT ON TABLE", ParseCommentOnTable},
    {"COMMIT", ParseCommit},
    {"CONVERT", ParseConvert},
    {"CREATE DATABASE", ParseCreateSchema},
    {"CREATE SCHEMA", ParseCreateSchema},
    {"CREATE", ParseCreate},
    {"DELETE FROM", ParseDeleteFrom},
    {"DESC", ParseDescribe},
    {"DESCRIBE", ParseDescribe},
    {"DROP DATABASE", ParseDropSchema},
    {"DROP SCHEMA", ParseDropSchema},
    {"DROP TABLE", ParseDropTable},
    {"DROP VIEW", ParseDropView},
    {"GENERATE", ParseGenerate},
    {"INSERT", ParseInsert},
    {"MERGE", ParseMerge},
    {"OPTIMIZE", ParseOptimize},
    {"REFRESH", ParseRefresh},
    {"REORG", ParseReorg},
    {"REPLACE", ParseReplace},
    {"RESTORE", ParseRestore},
    {"ROLLBACK", ParseRollback},
    {"SET", ParseSet},
    {"SHOW DATABASES", ParseShowSchemas},
    {"SHOW SCHEMAS", ParseShowSchemas},
    {"SHOW TABLES", ParseShowTables},
    {"SHOW TBLPROPERTIES", ParseShowProperties},
    {"SHOW VIEWS", ParseShowViews},
    {"START TRANSACTION", ParseBegin},
    {"TRUNCATE", ParseTruncate},
    {"UPDATE", ParseUpdate},
    {"USE", ParseUse},
    {"VACUUM", ParseVacuum},
});

[[noreturn]] void RefuseStatement(Reader& reader) {
  reader.Refuse({"COMMENT ON COLUMN"}, "Use ALTER TABLE ... ALTER COLUMN ... COMMENT");
  reader.Refuse({"COPY", "LOAD DATA"},
                "Use INSERT ... SELECT, `fluvial import` or `fluvial export`");
  constexpr std::string_view kRemedy = "`fluvial sql --help` lists the statements";
  reader.Refuse({"ANALYZE", "CACHE", "CALL", "EXPLAIN", "FSCK", "INSTALL", "LOAD", "MSCK", "PRAGMA",
                 "ATTACH", "RESET", "SAVEPOINT"},
                kRemedy);
  if (IsOneOf(reader.Peek(), {"ALTER", "COMMENT", "DROP", "SHOW"}) &&
      reader.Peek(1).kind == expr::TokenKind::kWord) {
    reader.Unsupported(reader.Peek().text + " " + reader.Peek(1).text, kRemedy);
  }
  if (reader.Accept("DELETE")) reader.FailExpected("FROM");
  reader.FailExpected("a statement, such as SELECT, INSERT or CREATE TABLE");
}

Statement ParseWhole(const SqlStatement& text) {
  Reader reader(std::make_shared<const SqlStatement>(text));
  Statement statement = [&]() -> Statement {
    if (AtQuery(reader)) return ParseQuery(reader);
    if (auto access = ParseAccess(reader)) return *std::move(access);
    for (const auto& [phrase, grammar] : kStatements) {
      if (reader.Accept(phrase)) return grammar(reader);
    }
    RefuseStatement(reader);
  }();
  if (!reader.AtEnd()) reader.FailExpected("the end of the statement");
  return statement;
}

/// The same statement at line 1, with white space to put its text where it was. That is too slow
/// for every statement of a long script, so it is only done to report an error.
SqlStatement Padded(const SqlStatement& statement) {
  const auto before = [](std::int64_t place) { return std::max<std::int64_t>(place, 1) - 1; };
  return {std::string(before(statement.line), '\n') + std::string(before(statement.column), ' ') +
          statement.text};
}

}  // namespace

Statement ParseStatement(const SqlStatement& statement) {
  try {
    return ParseWhole(statement);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInvalidExpression && IsValidUtf8(statement.text))
      ParseWhole(Padded(statement));
    throw;
  }
}

Query ParseLoneQuery(std::string_view text) {
  Reader reader(std::make_shared<const SqlStatement>(std::string(text)));
  Query query = ParseQuery(reader);
  if (!reader.AtEnd()) reader.FailExpected("the end of the query");
  return query;
}

void FailInStatement(const SqlStatement& statement, std::size_t offset, ErrorCode code,
                     std::string_view problem) {
  const std::string text = Lexable(Padded(statement).text);
  const expr::TokenStream tokens(text, expr::Dialect::kUser);
  try {
    tokens.FailAt({.offset = text.size() - statement.text.size() + offset}, problem);
  } catch (const Error& error) {
    throw Error(code, error.what());
  }
}

std::string InDoubleQuotes(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace fluvial::sql
