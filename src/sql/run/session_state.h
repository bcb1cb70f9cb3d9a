#pragma once

#include <memory>
#include <string_view>

#include "catalog/registry/name.h"
#include "fluvial/sql.h"
#include "sql/run/names.h"

namespace fluvial::sql {

class Engine;

inline constexpr std::string_view kRetentionCheckKey =
    "spark.databricks.delta.retentionDurationCheck.enabled";

struct OpenTransaction {
  LakeVersion version = 0;
  /// Absent if it only reads an earlier version.
  std::optional<LakeTransaction> changes;
  bool has_failed = false;
};

/// What lasts from one statement to the next.
struct SessionState {
  /// Throws kInvalidArgument.
  explicit SessionState(const SqlOptions& given);

  /// Throws kInvalidArgument.
  void Apply(const Set& set);

  LakeTransaction* changes() {
    return transaction && transaction->changes ? &*transaction->changes : nullptr;
  }

  SqlOptions options;
  Names names;
  std::string schema = catalog::kDefaultSchema;
  std::optional<OpenTransaction> transaction;
  /// Null until the first query.
  std::shared_ptr<Engine> engine;
  std::shared_ptr<Engine> confined_engine;

  bool checks_retention = true;
  bool overwrites_dynamically = false;
  bool pushes_filters = true;
};

}  // namespace fluvial::sql
