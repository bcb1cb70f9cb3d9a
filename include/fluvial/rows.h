#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fluvial/options.h"

// Options of the operations on rows. Conditions and values are Spark SQL (docs/expressions.md).
// Later releases add fields at the end and with defaults. Fill them by name.

namespace fluvial {

struct Assignment {
  /// A column or a field of a struct, as in "address.city".
  std::string column{};
  /// An expression, or DEFAULT.
  std::string value{};
};

struct DeleteOptions {
  /// Absent means every row.
  std::optional<std::string> where{};
  /// A name that may stand before the table's columns.
  std::optional<std::string> alias{};
  Control control{};
};

struct UpdateOptions {
  /// Every value is computed from the row as it was.
  std::vector<Assignment> set{};
  /// Absent means every row.
  std::optional<std::string> where{};
  /// A name that may stand before the table's columns.
  std::optional<std::string> alias{};
  Control control{};
  /// A value that cannot be converted to its column's type becomes null, instead of an error.
  bool null_on_failed_cast = false;
};

enum class MergeWhen {
  kMatched = 0,             ///< May update or delete.
  kNotMatched = 1,          ///< A source row without a target row. May insert.
  kNotMatchedBySource = 2,  ///< A target row without a source row. May update or delete.
};

enum class MergeAction {
  kUpdate = 0,
  kDelete = 1,
  kInsert = 2,
};

struct MergeClause {
  MergeWhen when = MergeWhen::kMatched;
  MergeAction action = MergeAction::kUpdate;
  /// Only the last clause of each kind may go without.
  std::optional<std::string> condition{};
  /// None means `SET *` or `INSERT *`: each column from the source's of that name.
  std::vector<Assignment> set{};
  /// The columns that `*` leaves out.
  std::vector<std::string> except{};
};

struct MergeOptions {
  /// When a source row and a target row match, as in "target.id = source.id".
  std::string on{};
  /// A row is handled by the first clause of its kind whose condition is true.
  std::vector<MergeClause> clauses{};
  std::string target_alias = "target";
  std::string source_alias = "source";
  /// Adds the columns and fields that the clauses set and the table lacks, and widens types where
  /// the table has `delta.enableTypeWidening`.
  bool evolve_schema = false;
  /// Lets `*` pass over the columns that the source lacks, as `evolve_schema` also does.
  bool allow_missing_columns = false;
  Control control{};
  /// A value that cannot be converted to its column's type becomes null, instead of an error.
  bool null_on_failed_cast = false;
  /// Values are cast as in SQL, which may round. This adds the conversions of
  /// WriteOptions::convert_values where SQL has no cast.
  bool convert_values = false;
};

/// A range of the change feed, with both ends included. Give a version or a time for the start.
struct ChangesOptions {
  std::optional<Version> from_version{};
  /// Without this or `to_timestamp`, the newest.
  std::optional<Version> to_version{};
  /// The first version that was committed at or after this time.
  std::optional<Timestamp> from_timestamp{};
  /// The last version that was committed at or before this time.
  std::optional<Timestamp> to_timestamp{};
  Control control{};
  /// A range that reaches past the newest version ends there, and one without a version is empty.
  bool allow_out_of_range = false;
};

}  // namespace fluvial
