#include <set>

#include "api/internals.h"
#include "base/text.h"
#include "base/uri.h"
#include "protocol/arrow_types.h"
#include "protocol/schema_json.h"
#include "sql/parse/parse.h"
#include "sql/parse/reader.h"
#include "sql/run/run.h"

namespace fluvial::sql {
namespace {

void RequireDistinctColumns(const View& view, const arrow::Schema& selected) {
  if (!view.columns.empty() && std::ssize(view.columns) != selected.num_fields()) {
    Fail(ErrorCode::kInvalidArgument,
         "the view names {} columns, and its query gives {}. Name each once.", view.columns.size(),
         selected.num_fields());
  }
  std::set<std::string> seen;
  for (const std::string& name : view.columns.empty() ? selected.field_names() : view.columns) {
    if (!seen.insert(FoldCase(name)).second)
      Fail(ErrorCode::kInvalidSchema, "the view has two columns named {}. Rename one with AS.",
           Quoted(name));
  }
}

void RequireAbsolutePaths(const Query& query) {
  for (const Query::Edit& edit : query.edits) {
    const TableName* table = edit.relation ? &edit.relation->table : nullptr;
    if (table == nullptr || table->kind == TableName::Kind::kName || table->text.starts_with('/') ||
        !SchemeOf(table->text).empty())
      continue;
    Fail(ErrorCode::kInvalidArgument,
         "a view that is stored cannot read the relative path {}, which would depend on who reads "
         "it from where. Give the whole path.",
         Quoted(table->text));
  }
}

void RequireNoTemporaryNames(const Query& query, const Names& names) {
  std::set<std::string> used = query.bare_names;
  for (const Query::Edit& edit : query.edits) {
    if (edit.relation && edit.relation->table.kind == TableName::Kind::kName)
      used.insert(edit.relation->table.text);
  }
  for (const std::string& name : used) {
    if (names.Find(name) == nullptr) continue;
    Fail(ErrorCode::kInvalidArgument,
         "a view that is stored cannot read {}, which is temporary. For the catalog's table of "
         "that name, add its schema.",
         Quoted(name));
  }
}

/// So that a * keeps its meaning when a table's columns change. None if the names cannot tell.
std::vector<std::string> NamesToPickBy(const arrow::Schema& selected) {
  std::set<std::string> seen;
  for (const std::string& name : selected.field_names()) {
    // A subquery's column is named for its text, which has the numbers of our scans in it.
    if (!seen.insert(FoldCase(name)).second || name.contains("(SELECT ")) return {};
  }
  return selected.field_names();
}

SqlResult CreateStoredView(const CreateView& create, Execution& execution) {
  if (!execution.session().options.catalog)
    Fail(ErrorCode::kUnsupportedFeature,
         "only a catalog can store a view. Give one (--catalog), or use CREATE TEMP VIEW.");
  execution.RequireNoTransaction();
  LakeView& lake = execution.lake();
  const catalog::Name name = lake.Qualified(create.name);
  if (create.if_not_exists && lake.Find(create.name)) return {};
  const Query& query = create.view.query;
  RequireAbsolutePaths(query);
  RequireNoTemporaryNames(query, execution.session().names);
  const ArrowSchemaPtr selected = execution.Read(query)->schema();
  RequireDistinctColumns(create.view, *selected);
  catalog::ViewRecord record{
      std::string(Trim(query.statement->text.substr(query.begin, query.end - query.begin))),
      execution.session().schema,
      create.view.columns,
      "",
      create.comment,
      NamesToPickBy(*selected)};
  // It is read as its users will read it, under its own name, so that it cannot come to read
  // itself.
  Names& names = execution.session().names;
  const Names before = names;
  try {
    names.Define(name.ToString(), ViewOfRecord(record, *lake.lake()));
    const auto rows =
        execution.Read(ParseLoneQuery("FROM " + PathToSql(std::array{name.schema, name.table})));
    record.schema_json = SchemaToJson(FromArrowSchema(*rows->schema()));
  } catch (...) {
    names = before;
    throw;
  }
  names = before;
  lake.directory().CreateView(name, record, create.replace);
  return {};
}

}  // namespace

SqlResult Run(const Query& query, Execution& execution) {
  return {Internals::MakeStream(execution.Read(query))};
}

SqlResult Run(const CreateView& create, Execution& execution) {
  if (!create.is_temporary) return CreateStoredView(create, execution);
  Names& names = execution.session().names;
  if (create.name.empty())
    Fail(ErrorCode::kInvalidArgument, "a view needs a name that is not empty.");
  if (!create.replace && names.Find(create.name) != nullptr) {
    Fail(ErrorCode::kTableExists, "there is already a view {}. Use CREATE OR REPLACE TEMP VIEW.",
         Quoted(create.name));
  }
  RequireDistinctColumns(create.view, *execution.Read(create.view.query)->schema());
  const Names before = names;
  try {
    names.Define(create.name, create.view);
    // Only a view that replaces another can come to read itself.
    if (before.Find(create.name) != nullptr)
      execution.Read(Relation{.table = {.text = create.name}});
  } catch (...) {
    names = before;
    throw;
  }
  return {};
}

SqlResult Run(const DropView& drop, Execution& execution) {
  if (execution.session().names.Drop(drop.name)) return {};
  if (execution.session().options.catalog) {
    execution.RequireNoTransaction();
    if (execution.lake().directory().DropView(execution.lake().Qualified(drop.name))) return {};
  }
  if (!drop.if_exists) {
    Fail(ErrorCode::kTableNotFound, "there is no view {}. Use DROP VIEW IF EXISTS.",
         Quoted(drop.name));
  }
  return {};
}

SqlResult Run(const Set& set, Execution& execution) {
  execution.session().Apply(set);
  return {};
}

}  // namespace fluvial::sql
