#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "columnar/parquet_reader.h"
#include "expr/expression.h"
#include "protocol/table_definition.h"

namespace fluvial {

/// Positions in a file.
struct RowRange {
  std::int64_t start;
  std::int64_t end;
};

/// Rules out the parts of one data file in which a filter cannot be true.
class FileSkipping {
 public:
  /// All of these outlive it.
  FileSkipping(const expr::BoundExpression& filter, const TableDefinition& table,
               const FileAction& file, const ParquetReader& reader)
      : filter_(filter), table_(table), file_(file), reader_(reader) {}

  /// By the footer.
  std::vector<ParquetReader::RowGroup> Groups(
      std::span<const ParquetReader::RowGroup> groups) const;

  /// By the page index. They ascend, and do not touch.
  std::vector<RowRange> Rows(const ParquetReader::RowGroup& group) const;

 private:
  class PartBounds;

  const expr::BoundExpression& filter_;
  const TableDefinition& table_;
  const FileAction& file_;
  const ParquetReader& reader_;
};

}  // namespace fluvial
