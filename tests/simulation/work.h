#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "chance.h"
#include "fluvial/table.h"

// What the simulated processes do, once to a real table and once to a list of rows.

namespace fluvial::simulation {

struct Row {
  std::int64_t id;
  std::int64_t p;
  std::int64_t v;

  auto operator<=>(const Row&) const = default;
};

/// Sorted.
using RowList = std::vector<Row>;

/// The rows whose `column` lies from `low` to `high`.
struct Condition {
  std::int64_t Row::* column = &Row::id;
  std::int64_t low = INT32_MIN;
  std::int64_t high = INT32_MAX;

  bool Holds(const Row& row) const { return row.*column >= low && row.*column <= high; }
  std::string ToSql() const;
};

enum class Kind {
  kAppend,
  kReplaceWhere,
  kDelete,
  kUpdate,
  kMerge,
  /// One transaction that reads some rows and appends their sum elsewhere.
  kAppendSum,
  kRestore,
  kSetProperty,
  kOptimize,
  kVacuum,
  kCheckpoint,
  kCleanLog,
  kRead,
  kReadVersion,
};

struct Work {
  /// From 0, in the order of their starts. Its commits have it as their user metadata.
  std::int64_t number = 0;
  Kind kind = Kind::kAppend;
  Isolation isolation = Isolation::kSerializable;
  Condition where;
  RowList rows;
  /// To restore or read.
  Version version = 0;
  std::optional<std::int64_t> app_version;

  /// Fills in the details by chance. `newest` is a version that exists.
  static Work Make(std::int64_t number, Kind kind, Version newest, Chance& chance);
  std::string Describe() const;
};

/// What a work that ended without an error said.
struct Answer {
  /// The version that it committed, or else read. Absent if it does not tell.
  std::optional<Version> version;
  bool committed = false;
  /// Of a read.
  std::optional<RowList> rows;
};

Answer Perform(const Work& work, const Table& table);

/// The rows after it. `versions` has those of each version so far.
RowList Apply(const Work& work, RowList rows, const std::vector<RowList>& versions);

Stream StreamOf(const RowList& rows);
RowList RowsIn(Stream rows);
std::string Describe(const RowList& rows);

inline constexpr const char* kAppId = "app";

}  // namespace fluvial::simulation
