#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/read/column_converter.h"
#include "formats/read/columnar_file.h"

namespace fluvial::formats {

/// The columns of a Parquet or Arrow file. One that loosely means a column of `table` has its name.
Schema ReadColumnarSchema(const InputFile& file, const NameIndex& table_names, const Schema* table,
                          const ReadFileOptions& options);

/// The rows of one Parquet or Arrow file, in the types of the import.
class ColumnarRows {
 public:
  /// The arguments must outlive it. `columns` are the file's, in the types that they are to have.
  ColumnarRows(const InputFile& input, Schema columns, const ColumnPlan& known,
               const ReadFileOptions& options, Notices& notices);

  /// A struct of the columns; or null at the end, after giving the notices about the rows.
  std::shared_ptr<arrow::ArrayData> Next();

 private:
  const InputFile& input_;
  Notices& notices_;
  std::unique_ptr<BatchSource> source_;
  Field rows_;
  std::unique_ptr<ColumnPlan> plan_;
  std::vector<ColumnConverter> converters_;
  std::int64_t rows_done_ = 0;
  ValueNotes value_notes_;
};

}  // namespace fluvial::formats
