#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/row_rules.h"
#include "protocol/column_metadata.h"
#include "protocol/conform.h"

namespace fluvial {

/// Gives out the numbers of a table's identity columns. One thread at a time.
class IdentityNumbers {
 public:
  IdentityNumbers() = default;

  /// For one of several writers, which take the numbers in turn and so never the same.
  IdentityNumbers(int writer, int writers) : writer_(writer), writers_(writers) {}

  ArrayPtr Take(const Field& column, std::int64_t count);

  /// The furthest number given out, by column.
  std::map<std::string, std::int64_t> Marks() const;

  /// Counts another writer's mark as given out.
  void MovePast(const Field& column, std::int64_t mark);

  /// `table` with its high-water marks moved on, or itself if no number was given out.
  DefinitionPtr StoredIn(const DefinitionPtr& table) const;

 private:
  int writer_ = 0;
  int writers_ = 1;
  std::map<std::string, IdentityColumn> columns_;
};

/// What it means if rows have a generated or identity column.
enum class ComputedColumns {
  kGiven,           ///< The values are the user's, and are checked.
  kNullIfNotGiven,  ///< As that, but a null is for the table to supply.
};

/// What every new or updated row passes: it gets the table's types and the values that the table
/// supplies, and must satisfy the table's rules.
class RowIntake {
 public:
  struct Spec {
    DefinitionPtr table;
    expr::Context expressions;
    /// Beyond the table's own.
    std::vector<RowRule> rules;
    /// For an update: the columns whose values are the table's own, and so are not questioned.
    std::vector<int> unchanged_columns;
    /// See WriteOptions.
    bool converts_values = false;
    ComputedColumns computed_columns = ComputedColumns::kGiven;
  };

  /// Throws kSchemaMismatch, or kUnsupportedFeature for a rule that cannot be evaluated.
  RowIntake(Spec spec, const arrow::Schema& input);

  /// First, and in the order of the rows: adds the identity numbers that the input lacks.
  BatchPtr Number(BatchPtr rows, IdentityNumbers& numbers) const;

  /// Then, on any thread: rows with the table's schema. Throws kInvalidValue or
  /// kConstraintViolated.
  BatchPtr Complete(const arrow::RecordBatch& numbered) const;

 private:
  void PlanConversions();
  void PlanSuppliedValues(const Spec& spec);
  BatchPtr Convert(const arrow::RecordBatch& numbered) const;

  DefinitionPtr table_;
  std::vector<Field> numbered_columns_;
  /// The identity columns in which the input has a null for each number wanted, by their place
  /// there.
  std::map<int, Field> gapped_columns_;
  /// The table's schema, but with the input's types where their values are yet to be converted.
  Schema arriving_;
  Conformer conformer_;
  /// From `arriving_` to the table's types, by column.
  std::map<int, expr::BoundExpression> conversions_;
  /// Only if there are conversions: it checks their results.
  std::optional<Conformer> converted_;
  /// In the order of evaluation.
  std::vector<std::pair<int, expr::BoundExpression>> supplied_values_;
  std::vector<RowRule> rules_;
};

}  // namespace fluvial
