#include <set>

#include "api/internals.h"
#include "base/text.h"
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

}  // namespace

SqlResult Run(const Query& query, Execution& execution) {
  return {Internals::MakeStream(execution.Read(query))};
}

SqlResult Run(const CreateView& create, Execution& execution) {
  Catalog& catalog = execution.session().catalog;
  if (create.name.empty())
    Fail(ErrorCode::kInvalidArgument, "a view needs a name that is not empty.");
  if (!create.replace && catalog.Find(create.name) != nullptr) {
    Fail(ErrorCode::kTableExists, "there is already a view {}. Use CREATE OR REPLACE TEMP VIEW.",
         Quoted(create.name));
  }
  RequireDistinctColumns(create.view, *execution.Read(create.view.query)->schema());
  const Catalog before = catalog;
  try {
    catalog.Define(create.name, create.view);
    // Only a view that replaces another can come to read itself.
    if (before.Find(create.name) != nullptr)
      execution.Read(Relation{.table = {.text = create.name}});
  } catch (...) {
    catalog = before;
    throw;
  }
  return {};
}

SqlResult Run(const DropView& drop, Execution& execution) {
  if (!execution.session().catalog.Drop(drop.name) && !drop.if_exists) {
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
