#include <span>

#include "sql/parse/reader.h"

namespace fluvial::sql {
namespace {

using Alterations = std::vector<Alteration>;

std::optional<alter::Position> ParsePosition(Reader& reader) {
  if (reader.Accept("FIRST")) return alter::Position{.first = true};
  if (reader.Accept("AFTER")) return alter::Position{.after = reader.Name()};
  return std::nullopt;
}

alter::NewColumn ParseNewColumn(Reader& reader) {
  const std::vector<std::string> path = reader.Path();
  alter::NewColumn column{.definition = {.name = path.back()}};
  if (path.size() > 1) column.parent = PathToSql(std::span(path).first(path.size() - 1));
  ParseColumnBody(reader, column.definition);
  column.position = ParsePosition(reader).value_or(alter::Position());
  return column;
}

Alteration ParseAdd(Reader& reader) {
  reader.Refuse({"PARTITION"}, "A partition appears with its first row");
  if (AtKey(reader, /*is_of_column=*/false)) return alter::AddKey{ParseKey(reader)};
  if (reader.Accept("CONSTRAINT")) {
    alter::AddConstraint constraint{reader.Name("the name of the constraint")};
    reader.Expect("CHECK (");
    constraint.condition = reader.ExpressionText();
    reader.Expect(")");
    return constraint;
  }
  if (!reader.Accept("COLUMNS") && !reader.Accept("COLUMN"))
    reader.FailExpected("COLUMNS or CONSTRAINT");
  const auto column = [&] { return ParseNewColumn(reader); };
  return alter::AddColumns{reader.At("(") ? reader.Bracketed(column) : reader.List(column)};
}

Alteration ParseDrop(Reader& reader) {
  reader.Refuse({"PARTITION"}, "Use DELETE FROM ... WHERE");
  reader.Refuse(
      {"PRIMARY KEY", "FOREIGN KEY", "UNIQUE"},
      "Use DROP CONSTRAINT with its name, which information_schema.table_constraints has");
  const bool is_constraint = reader.Accept("CONSTRAINT");
  if (!is_constraint && !reader.Accept("COLUMNS") && !reader.Accept("COLUMN"))
    reader.FailExpected("COLUMN, CONSTRAINT or FEATURE");
  const bool if_exists = reader.Accept("IF EXISTS");
  if (is_constraint)
    return alter::DropConstraint{reader.Name("the name of the constraint"), if_exists};
  return alter::DropColumns{reader.Columns(), if_exists};
}

Alteration ParseRename(Reader& reader) {
  if (reader.At("TO"))
    reader.Unsupported("renaming a table at a path", "Move its folder while nobody uses it");
  reader.Expect("COLUMN");
  alter::RenameColumn rename{PathToSql(reader.Path())};
  reader.Expect("TO");
  rename.new_name = reader.Name();
  return rename;
}

bool AcceptColumnChange(Reader& reader, alter::ChangeColumn& change) {
  if (reader.Accept("TYPE") || reader.Accept("SET DATA TYPE")) {
    change.type = reader.TypeText();
  } else if (reader.Accept("COMMENT")) {
    change.comment = reader.String("a comment");
  } else if (reader.Accept("SET NOT NULL")) {
    change.nullable = false;
  } else if (reader.Accept("DROP NOT NULL")) {
    change.nullable = true;
  } else if (reader.Accept("SET DEFAULT")) {
    change.default_value = reader.ExpressionText();
  } else if (reader.Accept("DROP DEFAULT")) {
    change.drop_default = true;
  } else if (reader.Accept("SYNC IDENTITY")) {
    change.sync_identity = true;
  } else if (const auto position = ParsePosition(reader)) {
    change.position = position;
  } else {
    return false;
  }
  return true;
}

Alteration ParseChangeColumn(Reader& reader) {
  const std::vector<std::string> path = reader.Path();
  alter::ChangeColumn change{PathToSql(path)};
  if (!AcceptColumnChange(reader, change)) {
    // Hive's form repeats the name, and then gives the type.
    if (!reader.Peek().is_name() || reader.Peek().text != path.back()) {
      reader.FailExpected(
          "TYPE, COMMENT, FIRST, AFTER, SET or DROP NOT NULL, SET or DROP DEFAULT, or SYNC "
          "IDENTITY");
    }
    reader.Name();
    change.type = reader.TypeText();
  }
  for (bool more = true; more;) more = AcceptColumnChange(reader, change);
  return change;
}

Alterations ParseAlterations(Reader& reader) {
  reader.Refuse({"REPLACE COLUMNS"}, "Use ADD, DROP and ALTER COLUMN");
  reader.Refuse({"SET LOCATION"}, "Move the table's folder while nobody uses it");
  if (reader.Accept("ADD")) return {ParseAdd(reader)};
  if (reader.Accept("DROP")) return {ParseDrop(reader)};
  if (reader.Accept("RENAME")) return {ParseRename(reader)};
  if (reader.Accept("CLUSTER BY")) return {alter::ClusterBy{ParseClusterBy(reader)}};
  if (reader.Accept("ALTER") || reader.Accept("CHANGE")) {
    reader.Accept("COLUMN");
    return reader.List([&] { return ParseChangeColumn(reader); });
  }
  if (reader.Accept("SET")) {
    reader.Expect("TBLPROPERTIES");
    return {alter::SetProperties{reader.Properties()}};
  }
  if (!reader.Accept("UNSET"))
    reader.FailExpected("ADD, DROP, RENAME, ALTER, CLUSTER BY, SET or UNSET");
  reader.Expect("TBLPROPERTIES");
  const bool if_exists = reader.Accept("IF EXISTS");
  return {alter::UnsetProperties{reader.Bracketed([&] { return reader.Key(); }), if_exists}};
}

}  // namespace

Statement ParseAlterTable(Reader& reader) {
  const TableName table = reader.Table();
  if (table.kind == TableName::Kind::kName && reader.Accept("RENAME TO"))
    return Rename{table.text, reader.CatalogName("the new name")};
  if (table.kind == TableName::Kind::kName) {
    if (auto owner = ParseOwner(reader, {catalog::Subject::Kind::kTable, table.text}))
      return *std::move(owner);
  }
  if (!reader.Accept("DROP FEATURE")) return Alter{table, ParseAlterations(reader)};
  DropFeature drop{table};
  drop.options.feature = reader.Peek().is_name()
                             ? reader.Name()
                             : reader.String("the name of a feature, which may be");
  drop.options.truncate_history = reader.Accept("TRUNCATE HISTORY");
  return drop;
}

Statement ParseCommentOnTable(Reader& reader) {
  const TableName table = reader.Table();
  reader.Expect("IS");
  alter::SetComment change;
  if (!reader.Accept("NULL")) change.comment = reader.String("NULL, or a comment");
  return Alter{table, {change}};
}

}  // namespace fluvial::sql
