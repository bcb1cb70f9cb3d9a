#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/row_intake.h"
#include "expr/nested_cast.h"
#include "expr/node.h"
#include "fluvial/rows.h"
#include "ops/define/column_names.h"
#include "ops/rows/scope.h"

namespace fluvial {

/// The column or field that an assignment sets. The table's alias may come first.
ColumnNames AssignedNames(const std::string& column, const Schema& table,
                          const std::optional<std::string>& alias);
bool IsDefaultKeyword(std::string_view value);

/// For the options of these names.
expr::AssignmentRules ConversionFor(bool convert_values, bool null_on_failed_cast);

/// Makes updated or inserted rows from rows of a Scope. Threads may share it.
class RowBuilder {
 public:
  struct Spec {
    DefinitionPtr table;
    bool inserts = false;
    Scope::Sides sides = Scope::Sides::kBoth;
    /// None means each column from the source's of that name.
    std::vector<Assignment> set;
    std::vector<std::string> except;
    /// Whether the source, or a struct, may lack what the table has.
    bool allows_missing = false;
    expr::AssignmentRules conversion;
  };

  /// The scope's first columns are those of WithRowIds(spec.table).
  RowBuilder(const Spec& spec, const Scope& scope);

  /// The columns of the scope that it reads.
  const std::vector<int>& columns() const { return columns_; }

  /// Both return rows of WithRowIds(table) that satisfy the table's rules.
  BatchPtr Update(const arrow::RecordBatch& rows) const;
  BatchPtr Insert(const arrow::RecordBatch& rows, IdentityNumbers& numbers) const;

 private:
  BatchPtr Evaluate(const arrow::RecordBatch& rows) const;
  BatchPtr Stored(const arrow::RecordBatch& values, const ArrayPtr& row_ids) const;

  DefinitionPtr stored_;
  ArrowSchemaPtr stored_schema_;
  std::vector<expr::BoundExpression> values_;
  ArrowSchemaPtr value_schema_;
  std::vector<int> columns_;
  std::unique_ptr<RowIntake> intake_;
};

}  // namespace fluvial
