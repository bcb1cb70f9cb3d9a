#pragma once

#include <memory>
#include <string_view>

#include "fluvial/sql.h"
#include "sql/run/catalog.h"

namespace fluvial::sql {

class Engine;

inline constexpr std::string_view kRetentionCheckKey =
    "spark.databricks.delta.retentionDurationCheck.enabled";

/// What lasts from one statement to the next.
struct SessionState {
  /// Throws kInvalidArgument.
  explicit SessionState(const SqlOptions& given);

  /// Throws kInvalidArgument.
  void Apply(const Set& set);

  SqlOptions options;
  Catalog catalog;
  /// Null until the first query.
  std::shared_ptr<Engine> engine;

  bool checks_retention = true;
  bool overwrites_dynamically = false;
  bool pushes_filters = true;
};

}  // namespace fluvial::sql
