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

void RefuseKeys(const Reader& reader) {
  reader.Refuse({"PRIMARY KEY", "FOREIGN KEY"},
                "Delta tables have no keys; MERGE keeps rows unique");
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
  RefuseKeys(reader);
  if (reader.At("CHECK ("))
    reader.FailHere("a constraint needs a name. Write CONSTRAINT name CHECK (...)");
  if (reader.At("UNIQUE (")) reader.Unsupported("UNIQUE", "MERGE keeps rows unique");
  const bool is_constraint =
      reader.At("CONSTRAINT") && IsOneOf(reader.Peek(2), {"CHECK", "PRIMARY", "FOREIGN", "UNIQUE"});
  if (!is_constraint) {
    ColumnDefinition& column = options.columns.emplace_back(reader.Name());
    ParseColumnBody(reader, column);
    return column.name;
  }
  reader.Expect("CONSTRAINT");
  if (options.constraints.contains(reader.Peek().text))
    reader.FailHere("two constraints have this name. Rename one");
  std::string name = reader.Name("the name of the constraint");
  RefuseKeys(reader);
  reader.Expect("CHECK (");
  options.constraints[name] = reader.ExpressionText();
  reader.Expect(")");
  return name;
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

void ParseTableClauses(Reader& reader, CreateOptions& options) {
  for (Clauses clauses(reader);;) {
    reader.Refuse({"LOCATION"}, "Name the table by its path, as in delta.`PATH`");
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
    } else {
      return;
    }
  }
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
    return create;
  }
  if (reader.At("(") && !reader.At("( SELECT"))
    reader.Bracketed([&] { return ParseTableElement(reader, create.options); });
  ParseTableClauses(reader, create.options);
  if (reader.At("AS") || AtQuery(reader)) {
    if (!create.options.columns.empty())
      reader.FailHere(
          "a table takes its columns from a list or from a query, not both. Create it, then "
          "INSERT");
    reader.Accept("AS");
    create.query = ParseQuery(reader);
  } else if (create.options.columns.empty()) {
    reader.FailExpected("the columns in brackets, or AS and a query");
  }
  return create;
}

Statement ParseCreateView(Reader& reader, bool replace) {
  CreateView create{.name = reader.Name("the name of the view"), .replace = replace};
  if (reader.At("(")) create.view.columns = reader.BracketedNames();
  reader.Refuse({"USING"}, "Write AS SELECT * FROM csv.`PATH`, or the like");
  reader.Expect("AS");
  create.view.query = ParseQuery(reader);
  return create;
}

}  // namespace

void ParseColumnBody(Reader& reader, ColumnDefinition& column) {
  column.type = reader.TypeText();
  for (Clauses clauses(reader);;) {
    RefuseKeys(reader);
    reader.Refuse({"UNIQUE", "REFERENCES", "COLLATE"}, "Leave it out");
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
  if (reader.Accept("TABLE"))
    return ParseCreateTable(
        reader, {.options = {.if_exists = replace ? IfExists::kReplace : IfExists::kFail}});
  if (reader.Accept("TEMP VIEW") || reader.Accept("TEMPORARY VIEW"))
    return ParseCreateView(reader, replace);
  if (reader.At("VIEW") || reader.At("GLOBAL"))
    reader.Unsupported("a view that outlasts the session", "Use CREATE TEMP VIEW");
  if (!reader.Peek().is_name()) reader.FailExpected("TABLE or TEMP VIEW");
  reader.Unsupported("CREATE " + reader.Peek().text + (reader.Peek(1).Is("TABLE") ? " TABLE" : ""),
                     "Create a TABLE or a TEMP VIEW");
}

Statement ParseReplace(Reader& reader) {
  reader.Expect("TABLE");
  return ParseCreateTable(reader,
                          {.options = {.if_exists = IfExists::kReplace}, .must_exist = true});
}

}  // namespace fluvial::sql
