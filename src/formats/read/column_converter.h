#pragma once

#include <memory>

#include "formats/read/column_plan.h"
#include "formats/read/notices.h"
#include "protocol/conform.h"

namespace fluvial::formats {

/// The field in the type that a conversion starts from: with --type, a time of day is text and a
/// duration a count. Throws kInvalidSchema for those without it.
std::shared_ptr<arrow::Field> AsStorable(const std::shared_ptr<arrow::Field>& field,
                                         bool is_chosen);

/// Gives a column of a Parquet or Arrow file another type. Where the types alone do not show that
/// this is safe, each value must fit as it would in a text file.
class ColumnConverter {
 public:
  /// `plan` must outlive it. Throws kSchemaMismatch if the conversion needs --type, or has no
  /// sense.
  ColumnConverter(const std::shared_ptr<arrow::Field>& source, const ColumnPlan& plan);

  /// `first_row` is that of the values in their file, from 1.
  ArrayPtr Apply(ArrayPtr values, std::int64_t first_row, ValueNotes& notes) const;

 private:
  ArrayPtr ConvertEach(const ArrayPtr& values, std::int64_t first_row, ValueNotes& notes) const;

  const ColumnPlan* plan_;
  ArrowSchemaPtr input_;
  std::unique_ptr<Conformer> conformer_;
  bool converts_each_ = false;
};

}  // namespace fluvial::formats
