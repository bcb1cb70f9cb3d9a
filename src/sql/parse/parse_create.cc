#include <algorithm>
#include <set>

#include "base/text.h"
#include "sql/parse/reader.h"

namespace fluvial::sql {
namespace {

Identity ParseIdentity(Reader& reader, bool allows_explicit_values) {
  Identity identity{.allows_explicit_values = allows_explicit_values};
  if (!reader.Accept("(")) return identity;
  while (!reader.Accept(")")) {
    if (reader.Accept("START WITH")) {
      identity.start = reader.Integer("a whole number");
    } else if (reader.Accept("INCREMENT BY")) {
      identity.step = reader.Integer("a whole number");
    } else {
      reader.FailExpected("START WITH, INCREMENT BY or ')'");
    }
  }
  return identity;
}

void ParseGenerated(Reader& reader, ColumnDefinition& column) {
  if (reader.Accept("BY")) {
    reader.Expect("DEFAULT AS IDENTITY");
    column.identity = ParseIdentity(reader, true);
    return;
  }
  reader.Expect("ALWAYS AS");
  if (reader.Accept("IDENTITY")) {
    column.identity = ParseIdentity(reader, false);
    return;
  }
  reader.Expect("(");
  column.generated_as = reader.ExpressionText();
  reader.Expect(")");
}

/// Remembers the clauses that were read, to refuse a second of one kind.
class Clauses {
 public:
  explicit Clauses(Reader& reader) : reader_(reader) {}

  bool Accept(std::string_view phrase) {
    if (reader_.At(phrase) && !seen_.insert(phrase).second)
      reader_.FailHere(std::format("{} is given twice. Give it once", phrase));
    return reader_.Accept(phrase);
  }

 private:
  Reader& reader_;
  std::set<std::string_view> seen_;
};

/// A column or a constraint.
std::string ParseTableElement(Reader& reader, CreateOptions& options) {
  if (AtKey(reader, /*is_of_column=*/false))
    return options.keys.emplace_back(ParseKey(reader)).name;
  if (reader.At("CHECK ("))
    reader.FailHere("a constraint needs a name. Write CONSTRAINT name CHECK (...)");
  const bool is_constraint =
      reader.At("CONSTRAINT") && IsOneOf(reader.Peek(2), {"CHECK", "PRIMARY", "FOREIGN", "UNIQUE"});
  if (!is_constraint) {
    ColumnDefinition& column = options.columns.emplace_back(reader.Name());
    ParseColumnBody(reader, column, &options.keys);
    return column.name;
  }
  reader.Expect("CONSTRAINT");
  if (options.constraints.contains(reader.Peek().text))
    reader.FailHere("two constraints have this name. Rename one");
  std::string name = reader.Name("the name of the constraint");
  reader.Expect("CHECK (");
  options.constraints[name] = reader.ExpressionText();
  reader.Expect(")");
  return name;
}

void RefuseLocationOfPath(const Reader& reader, const TableName& table) {
  if (table.kind != TableName::Kind::kName)
    reader.Refuse({"LOCATION"}, "Name the table by its path alone, as in delta.`PATH`");
}

/// With a type, it also adds the column.
std::string ParsePartitionColumn(Reader& reader, CreateOptions& options) {
  if (reader.Peek(1).Is("("))
    reader.Unsupported("partitioning by a function", "Partition by a generated column");
  ColumnDefinition column{reader.Name()};
  if (reader.Peek().is_name()) {
    ParseColumnBody(reader, column);
    options.columns.push_back(column);
  }
  return column.name;
}

void ParseTableClauses(Reader& reader, CreateTable& create) {
  CreateOptions& options = create.options;
  for (Clauses clauses(reader);;) {
    RefuseLocationOfPath(reader, create.table);
    reader.Refuse({"OPTIONS"}, "Use TBLPROPERTIES");
    reader.Refuse({"CLUSTERED BY"}, "Use CLUSTER BY");
    if (clauses.Accept("USING")) {
      if (!reader.Accept("DELTA"))
        reader.Unsupported("a format other than DELTA",
                           "Use `fluvial export` to write plain files");
    } else if (clauses.Accept("PARTITIONED BY")) {
      options.partition_by =
          reader.Bracketed([&] { return ParsePartitionColumn(reader, options); });
    } else if (clauses.Accept("CLUSTER BY")) {
      options.cluster_by = ParseClusterBy(reader);
    } else if (clauses.Accept("TBLPROPERTIES")) {
      options.properties = reader.Properties();
    } else if (clauses.Accept("COMMENT")) {
      options.comment = reader.String("a comment");
    } else if (clauses.Accept("LOCATION")) {
      create.location = reader.String("a folder or URI");
    } else {
      return;
    }
  }
}

Statement RegisterOf(const Reader& reader, const CreateTable& create) {
  const CreateOptions& options = create.options;
  if (options.if_exists == IfExists::kReplace || options.comment || !options.properties.empty() ||
      !options.partition_by.empty() || !options.cluster_by.empty() || !options.keys.empty() ||
      !options.constraints.empty()) {
    reader.FailHere(
        "without columns this names the table that is at the location, as it is. Give only "
        "LOCATION, and ALTER it afterwards");
  }
  return Register{create.table.text, create.location.value(),
                  options.if_exists == IfExists::kIgnore};
}

Statement ParseCreateTable(Reader& reader, CreateTable create) {
  if (reader.At("IF NOT EXISTS")) {
    if (create.options.if_exists == IfExists::kReplace)
      reader.FailHere("REPLACE and IF NOT EXISTS contradict each other. Leave one out");
    reader.Expect("IF NOT EXISTS");
    create.options.if_exists = IfExists::kIgnore;
  }
  create.table = reader.Table();
  reader.Refuse({"DEEP CLONE", "CLONE", "LIKE"}, "Use SHALLOW CLONE, or AS SELECT");
  if (reader.Accept("SHALLOW CLONE")) {
    create.clone_of = Relation{.table = reader.Table(), .as_of = reader.TimeTravel()};
    if (reader.Accept("TBLPROPERTIES")) create.options.properties = reader.Properties();
    RefuseLocationOfPath(reader, create.table);
    if (reader.Accept("LOCATION")) create.location = reader.String("a folder or URI");
    return create;
  }
  if (reader.At("(") && !reader.At("( SELECT"))
    reader.Bracketed([&] { return ParseTableElement(reader, create.options); });
  ParseTableClauses(reader, create);
  if (reader.At("AS") || AtQuery(reader)) {
    if (!create.options.columns.empty())
      reader.FailHere(
          "a table takes its columns from a list or from a query, not both. Create it, then "
          "INSERT");
    reader.Accept("AS");
    create.query = ParseQuery(reader);
  } else if (create.options.columns.empty() && create.location) {
    return RegisterOf(reader, create);
  } else if (create.options.columns.empty()) {
    reader.FailExpected("the columns in brackets, or AS and a query");
  }
  return create;
}

Statement ParseCreateView(Reader& reader, bool replace, bool is_temporary) {
  CreateView create{.replace = replace, .is_temporary = is_temporary};
  create.if_not_exists = !is_temporary && !replace && reader.Accept("IF NOT EXISTS");
  constexpr std::string_view kWanted = "the name of the view";
  create.name = is_temporary ? reader.Name(kWanted) : reader.CatalogName(kWanted);
  if (reader.At("(")) create.view.columns = reader.BracketedNames();
  if (!is_temporary && reader.Accept("COMMENT")) create.comment = reader.String("a comment");
  reader.Refuse({"USING"}, "Write AS SELECT * FROM csv.`PATH`, or the like");
  reader.Expect("AS");
  create.view.query = ParseQuery(reader);
  return create;
}

}  // namespace

void ParseColumnBody(Reader& reader, ColumnDefinition& column, std::vector<KeyDefinition>* keys) {
  column.type = reader.TypeText();
  for (Clauses clauses(reader);;) {
    if (AtKey(reader, /*is_of_column=*/true)) {
      if (keys == nullptr)
        reader.Unsupported("a key here", "Add it afterwards, with ALTER TABLE ... ADD CONSTRAINT");
      keys->push_back(ParseKey(reader, column.name));
      continue;
    }
    reader.Refuse({"COLLATE"}, "Leave it out");
    if (reader.At("CHECK") || reader.At("CONSTRAINT"))
      reader.Unsupported("a constraint inside a column",
                         "Write CONSTRAINT name CHECK (...) after the columns");
    if (clauses.Accept("NOT NULL")) {
      column.nullable = false;
    } else if (clauses.Accept("COMMENT")) {
      column.comment = reader.String("a comment");
    } else if (clauses.Accept("DEFAULT")) {
      column.default_value = reader.ExpressionText();
    } else if (clauses.Accept("GENERATED")) {
      ParseGenerated(reader, column);
    } else {
      return;
    }
  }
}

std::vector<std::string> ParseClusterBy(Reader& reader) {
  reader.Refuse({"AUTO"}, "Name the columns");
  if (reader.Accept("NONE")) return {};
  if (!reader.At("(")) reader.FailExpected("NONE, or the columns in brackets");
  return reader.Columns();
}

Statement ParseCreate(Reader& reader) {
  const bool replace = reader.Accept("OR REPLACE");
  if (reader.Accept("TABLE") || reader.Accept("EXTERNAL TABLE"))
    return ParseCreateTable(
        reader, {.options = {.if_exists = replace ? IfExists::kReplace : IfExists::kFail}});
  if (reader.Accept("TEMP VIEW") || reader.Accept("TEMPORARY VIEW"))
    return ParseCreateView(reader, replace, /*is_temporary=*/true);
  if (reader.Accept("VIEW")) return ParseCreateView(reader, replace, /*is_temporary=*/false);
  if (!reader.Peek().is_name()) reader.FailExpected("TABLE, VIEW, TEMP VIEW or SCHEMA");
  reader.Unsupported("CREATE " + reader.Peek().text + (reader.Peek(1).Is("TABLE") ? " TABLE" : ""),
                     "Create a TABLE, a VIEW, a TEMP VIEW or a SCHEMA");
}

Statement ParseReplace(Reader& reader) {
  reader.Expect("TABLE");
  return ParseCreateTable(reader,
                          {.options = {.if_exists = IfExists::kReplace}, .must_exist = true});
}

}  // namespace fluvial::sql
