#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "base/batch_source.h"
#include "sql/parse/statement.h"
#include "sql/query/engine.h"
#include "sql/query/input.h"

namespace fluvial::sql {

/// What a query needs from its statement. It is used only until StartQuery returns.
struct QueryContext {
  /// One that is confined can open no file by itself.
  std::function<std::shared_ptr<Engine>(bool is_confined)> engine;
  std::function<Input(const Relation&)> open;
  /// The view that has this name. Absent if something else has. Throws if nothing has.
  std::function<std::optional<View>(const std::string&)> find_view;
  /// The temporary ones, in lower case.
  std::vector<std::string> names;
  /// Empty without a catalog.
  std::function<bool(const std::string&)> is_in_catalog;
  bool pushes_filters = true;
  /// Progress is reported on the thread that starts the query or asks for rows.
  Control control;
};

/// Checks and plans the query, whose rows are then computed as they are read. They have the types
/// of ToArrowType, and are text where Delta has no type for them. Throws kQueryFailed.
std::unique_ptr<BatchSource> StartQuery(const Query& query, const QueryContext& context);

}  // namespace fluvial::sql
