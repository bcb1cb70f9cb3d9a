#include "base/text.h"
#include "sql/parse/reader.h"

// Statements about a catalog's names, and transactions.

namespace fluvial::sql {
namespace {

std::string SchemaName(Reader& reader) { return reader.Name("the name of a schema"); }

void SkipTransactionWord(Reader& reader) {
  if (!reader.Accept("TRANSACTION")) reader.Accept("WORK");
}

Statement ParseShow(Reader& reader, Show::Kind kind) {
  Show show{kind};
  if (kind != Show::Kind::kSchemas && (reader.Accept("IN") || reader.Accept("FROM")))
    show.schema = SchemaName(reader);
  if (reader.Accept("LIKE") || reader.Peek().kind == expr::TokenKind::kString)
    show.pattern = reader.String("a pattern");
  return show;
}

void ParseReference(Reader& reader, KeyDefinition& key) {
  key.kind = KeyKind::kForeign;
  reader.Expect("REFERENCES");
  key.parent = reader.CatalogName("the name of a table in the catalog");
  if (reader.At("(")) key.parent_columns = reader.BracketedNames();
  while (reader.Accept("MATCH SIMPLE") || reader.At("ON DELETE") || reader.At("ON UPDATE")) {
    if (!reader.Accept("ON DELETE") && !reader.Accept("ON UPDATE")) continue;
    reader.Refuse({"CASCADE", "SET NULL", "SET DEFAULT"},
                  "Use RESTRICT, and change both tables in one transaction");
    if (!reader.Accept("NO ACTION")) reader.Expect("RESTRICT");
  }
}

}  // namespace

bool AtKey(const Reader& reader, bool is_of_column) {
  const std::size_t ahead = reader.At("CONSTRAINT") ? 2 : 0;
  const expr::Token& word = reader.Peek(ahead);
  const expr::Token& next = reader.Peek(ahead + 1);
  if (word.Is("PRIMARY")) return next.Is("KEY");
  return is_of_column
             ? IsOneOf(word, {"UNIQUE", "REFERENCES"})
             : (word.Is("FOREIGN") && next.Is("KEY")) || (word.Is("UNIQUE") && next.Is("("));
}

KeyDefinition ParseKey(Reader& reader, const std::optional<std::string>& column) {
  KeyDefinition key;
  if (reader.Accept("CONSTRAINT")) key.name = reader.Name("the name of the constraint");
  const bool is_foreign = column ? reader.At("REFERENCES") : reader.Accept("FOREIGN KEY");
  if (!is_foreign && !reader.Accept("PRIMARY KEY")) {
    reader.Expect("UNIQUE");
    key.kind = KeyKind::kUnique;
  }
  key.columns = column ? std::vector{*column} : reader.BracketedNames();
  if (is_foreign) ParseReference(reader, key);
  reader.Refuse(
      {"NOT ENFORCED", "NORELY", "MATCH", "NULLS", "NOT DEFERRABLE", "INITIALLY IMMEDIATE"},
      "Leave it out: every commit checks the key, and passes over rows with a null in it");
  reader.Accept("ENFORCED");
  return key;
}

Statement ParseBegin(Reader& reader) {
  SkipTransactionWord(reader);
  reader.Refuse({"ISOLATION", "READ"}, "Leave it out: a transaction is serializable");
  return Begin{reader.TimeTravel()};
}

Statement ParseCommit(Reader& reader) {
  SkipTransactionWord(reader);
  return End{/*commits=*/true};
}

Statement ParseRollback(Reader& reader) {
  SkipTransactionWord(reader);
  reader.Refuse({"TO"}, "Roll back the whole transaction");
  return End{/*commits=*/false};
}

Statement ParseUse(Reader& reader) {
  if (reader.Peek(1).is_name() && !reader.Accept("SCHEMA")) reader.Accept("DATABASE");
  return Use{SchemaName(reader)};
}

Statement ParseCreateSchema(Reader& reader) {
  CreateSchema create{.if_not_exists = reader.Accept("IF NOT EXISTS")};
  create.name = SchemaName(reader);
  while (true) {
    if (!create.comment && reader.Accept("COMMENT")) {
      create.comment = reader.String("a comment");
    } else if (!create.location && reader.Accept("LOCATION")) {
      create.location = reader.String("a folder or URI");
    } else {
      return create;
    }
  }
}

Statement ParseAlterSchema(Reader& reader) {
  const std::string schema = SchemaName(reader);
  if (auto owner = ParseOwner(reader, {catalog::Subject::Kind::kSchema, schema}))
    return *std::move(owner);
  SetLocation set{schema};
  reader.Refuse({"RENAME"}, "Create the new schema, and rename each table into it");
  reader.Expect("SET LOCATION");
  set.location = reader.String("a folder or URI");
  return set;
}

Statement ParseAlterCatalog(Reader& reader) {
  reader.Expect("SET LOCATION");
  return SetLocation{std::nullopt, reader.String("a folder or URI")};
}

Statement ParseAlterView(Reader& reader) {
  Rename rename{.from = reader.CatalogName("the name of a view"), .is_view = true};
  if (auto owner = ParseOwner(reader, {catalog::Subject::Kind::kTable, rename.from}))
    return *std::move(owner);
  reader.Refuse({"AS"}, "Use CREATE OR REPLACE VIEW");
  reader.Expect("RENAME TO");
  rename.to = reader.CatalogName("the new name");
  return rename;
}

Statement ParseDropSchema(Reader& reader) {
  DropSchema drop{.if_exists = reader.Accept("IF EXISTS")};
  drop.name = SchemaName(reader);
  drop.cascades = reader.Accept("CASCADE");
  if (!drop.cascades) reader.Accept("RESTRICT");
  return drop;
}

Statement ParseDropTable(Reader& reader) {
  DropTable drop{.if_exists = reader.Accept("IF EXISTS")};
  if (reader.At("delta .") || reader.Peek().kind == expr::TokenKind::kString)
    reader.Unsupported("DROP TABLE of a path",
                       "A table at a path is dropped by deleting its folder");
  drop.name = reader.CatalogName("the name of a table");
  drop.purges = reader.Accept("PURGE");
  reader.Refuse({"CASCADE"}, "First drop the foreign keys that refer to the table");
  return drop;
}

Statement ParseRefresh(Reader& reader) {
  if (reader.Peek(1).is_name()) reader.Accept("TABLE");
  return Refresh{reader.CatalogName("the name of a table in the catalog")};
}

Statement ParseShowSchemas(Reader& reader) { return ParseShow(reader, Show::Kind::kSchemas); }
Statement ParseShowTables(Reader& reader) { return ParseShow(reader, Show::Kind::kTables); }
Statement ParseShowViews(Reader& reader) { return ParseShow(reader, Show::Kind::kViews); }

}  // namespace fluvial::sql
