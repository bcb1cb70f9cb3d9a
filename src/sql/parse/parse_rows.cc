#include "base/text.h"
#include "sql/parse/reader.h"

namespace fluvial::sql {
namespace {

Cell ParseCell(Reader& reader) {
  if (reader.Accept("DEFAULT")) return std::nullopt;
  return expr::Expression::Parse(reader.tokens());
}

Values ParseValues(Reader& reader) {
  std::size_t width = 0;
  return reader.List([&] {
    const expr::Token& first = reader.Peek();
    auto row = reader.At("(") ? reader.Bracketed([&] { return ParseCell(reader); })
                              : std::vector{ParseCell(reader)};
    if (width > 0 && row.size() != width) {
      reader.tokens().FailAt(
          first,
          std::format("this row has {} values, and the first has {}. Give each row the same number",
                      row.size(), width));
    }
    width = row.size();
    return row;
  });
}

Insert::Partition ParsePartition(Reader& reader) {
  Insert::Partition partition{reader.Name()};
  if (reader.Accept("=")) partition.value = expr::Expression::Parse(reader.tokens());
  return partition;
}

std::vector<Assignment> ParseAssignments(Reader& reader) {
  return reader.List([&] {
    Assignment assignment{PathToSql(reader.Path())};
    reader.Expect("=");
    assignment.value = reader.ExpressionText();
    return assignment;
  });
}

/// As in Spark, a table without an alias goes by its name or path.
std::string AliasOrName(Reader& reader, const TableName& table, Keywords followers) {
  if (reader.AtTimeTravel())
    reader.FailHere("only the newest version can be changed. Leave this out");
  return reader.Alias(followers).value_or(table.alias());
}

bool AcceptStar(Reader& reader, MergeClause& clause) {
  if (!reader.Accept("*")) return false;
  if (reader.Accept("EXCEPT")) clause.except = reader.BracketedNames();
  return true;
}

void ParseMergeInsert(Reader& reader, MergeClause& clause) {
  clause.action = MergeAction::kInsert;
  reader.Expect("INSERT");
  if (AcceptStar(reader, clause)) return;
  if (!reader.At("(")) reader.FailExpected("'*', or the columns in brackets");
  const auto columns = reader.Columns();
  const expr::Token& keyword = reader.Peek();
  reader.Expect("VALUES");
  const auto values = reader.Bracketed([&] { return reader.ExpressionText(); });
  if (values.size() != columns.size()) {
    reader.tokens().FailAt(
        keyword, std::format("there are {} values for {} columns. Give one for each", values.size(),
                             columns.size()));
  }
  for (std::size_t i = 0; i < values.size(); ++i) clause.set.push_back({columns[i], values[i]});
}

MergeClause ParseMergeClause(Reader& reader) {
  MergeClause clause;
  if (reader.Accept("NOT MATCHED BY SOURCE")) {
    clause.when = MergeWhen::kNotMatchedBySource;
  } else if (reader.Accept("NOT MATCHED BY TARGET") || reader.Accept("NOT MATCHED")) {
    clause.when = MergeWhen::kNotMatched;
  } else if (!reader.Accept("MATCHED")) {
    reader.FailExpected("MATCHED or NOT MATCHED");
  }
  if (reader.Accept("AND")) clause.condition = reader.ExpressionText();
  reader.Expect("THEN");
  if (clause.when == MergeWhen::kNotMatched) {
    ParseMergeInsert(reader, clause);
  } else if (reader.Accept("DELETE")) {
    clause.action = MergeAction::kDelete;
  } else {
    if (!reader.Accept("UPDATE")) reader.FailExpected("UPDATE or DELETE");
    reader.Expect("SET");
    if (clause.when != MergeWhen::kMatched || !AcceptStar(reader, clause))
      clause.set = ParseAssignments(reader);
  }
  return clause;
}

void ParseMergeSource(Reader& reader, Merge& merge) {
  if (reader.Accept("(")) {
    merge.source = ParseQuery(reader);
    reader.Expect(")");
  } else {
    Relation relation = ParseRelation(reader);
    merge.options.source_alias = relation.table.alias();
    merge.source = std::move(relation);
  }
  if (reader.At("("))
    reader.FailHere("a function cannot be the source. Write USING (SELECT * FROM ...)");
  if (auto alias = reader.Alias({"ON"})) merge.options.source_alias = *std::move(alias);
  if (reader.At("(")) merge.source_columns = reader.BracketedNames();
}

}  // namespace

Statement ParseInsert(Reader& reader) {
  Insert insert;
  reader.Refuse({"WITH SCHEMA EVOLUTION"},
                "Use ALTER TABLE ... ADD COLUMNS, or MERGE WITH SCHEMA EVOLUTION");
  reader.Refuse({"OVERWRITE DIRECTORY", "OVERWRITE LOCAL DIRECTORY"}, "Use `fluvial export`");
  insert.overwrite = reader.Accept("OVERWRITE");
  if (!insert.overwrite && !reader.Accept("INTO")) reader.FailExpected("INTO or OVERWRITE");
  reader.Accept("TABLE");
  insert.table = reader.Table();
  if (reader.Accept("PARTITION"))
    insert.partitions = reader.Bracketed([&] { return ParsePartition(reader); });
  reader.Refuse({"IF NOT EXISTS"}, "Use MERGE");
  if (reader.At("(") && !AtQuery(reader)) {
    insert.columns = reader.BracketedNames();
  } else {
    insert.by_name = reader.Accept("BY NAME");
  }
  reader.Refuse({"REPLACE USING", "REPLACE ON"}, "Use REPLACE WHERE or MERGE");
  if (reader.At("REPLACE")) {
    if (insert.overwrite || !insert.partitions.empty())
      reader.FailHere(
          "REPLACE WHERE goes with INSERT INTO and no PARTITION. Put all in its condition");
    reader.Expect("REPLACE WHERE");
    insert.replace_where = reader.ExpressionText();
  }
  if (reader.At("VALUES") && insert.by_name)
    reader.FailHere("VALUES have no names. List the columns in place of BY NAME");
  if (reader.Accept("VALUES")) {
    insert.rows = ParseValues(reader);
  } else {
    if (!AtQuery(reader)) reader.FailExpected("VALUES or a query");
    insert.rows = ParseQuery(reader);
  }
  return insert;
}

Statement ParseTruncate(Reader& reader) {
  reader.Accept("TABLE");
  Truncate truncate{reader.Table()};
  reader.Refuse({"PARTITION"}, "Use DELETE FROM ... WHERE");
  return truncate;
}

Statement ParseDeleteFrom(Reader& reader) {
  Delete statement{reader.Table()};
  const bool has_bare_alias = reader.Peek().is_name() && !reader.At("AS");
  statement.options.alias = AliasOrName(reader, statement.table, {"WHERE", "USING"});
  reader.Refuse({"USING"}, "Use IN (SELECT ...) or MERGE");
  statement.options.where = reader.Where();
  // `DELETE FROM t WHRE` must not pass for a delete of all rows under an alias.
  if (!statement.options.where && has_bare_alias)
    reader.FailExpected("WHERE after the alias " + Quoted(statement.options.alias.value()));
  return statement;
}

Statement ParseUpdate(Reader& reader) {
  Update update{reader.Table()};
  update.options.alias = AliasOrName(reader, update.table, {"SET"});
  reader.Expect("SET");
  update.options.set = ParseAssignments(reader);
  reader.Refuse({"FROM"}, "Use MERGE to update from another table");
  update.options.where = reader.Where();
  return update;
}

Statement ParseMerge(Reader& reader) {
  Merge merge;
  merge.options.evolve_schema = reader.Accept("WITH SCHEMA EVOLUTION");
  reader.Expect("INTO");
  merge.table = reader.Table();
  merge.options.target_alias = AliasOrName(reader, merge.table, {"USING"});
  reader.Expect("USING");
  ParseMergeSource(reader, merge);
  reader.Expect("ON");
  merge.options.on = reader.ExpressionText();
  do {
    reader.Expect("WHEN");
    merge.options.clauses.push_back(ParseMergeClause(reader));
  } while (reader.At("WHEN"));
  return merge;
}

}  // namespace fluvial::sql
