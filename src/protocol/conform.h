#pragma once

#include <vector>

#include "base/arrow.h"
#include "protocol/reshape.h"
#include "protocol/schema.h"

namespace fluvial {

/// Integers are judged by their values, as they are converted: data frames make every one a long.
/// The children of nested types are not looked at.
bool CanHold(const Type& table, const Type& input);

/// The type inside a dictionary, run-end or extension type.
const arrow::DataType* WithoutEncoding(const arrow::DataType* type);

/// Gives incoming rows a table's columns and types. Columns and nested fields are matched by name
/// in any letter case, and missing ones are null. Threads may share it.
class Conformer {
 public:
  /// Throws kSchemaMismatch, naming the column, for one that the table lacks or whose type the
  /// table's cannot hold safely.
  Conformer(const arrow::Schema& input, const Schema& table);

  const ArrowSchemaPtr& schema() const { return output_; }

  /// Whether the input has this column of the table.
  bool HasColumn(int column) const { return columns_[column].source.has_value(); }

  /// Convert, then RequireValid.
  BatchPtr Apply(const arrow::RecordBatch& batch) const;

  /// Throws kInvalidValue for a value that does not fit its type.
  BatchPtr Convert(const arrow::RecordBatch& batch) const;

  /// For converted rows. Throws kConstraintViolated for a null where the table has NOT NULL, and
  /// kInvalidValue for broken text and decimals.
  void RequireValid(const arrow::RecordBatch& rows) const;

  /// RequireValid, and Spark's rule for tables: outside arrays and maps, a NOT NULL field counts as
  /// null where its struct is.
  void RequireStorable(const arrow::RecordBatch& rows) const;

 private:
  Schema table_;
  ArrowSchemaPtr output_;
  std::vector<Reshape> columns_;
};

}  // namespace fluvial
