#pragma once

#include <cstdint>
#include <memory>

#include "columnar/legacy_calendar.h"
#include "columnar/parquet_reader.h"

namespace fluvial {

class GroupBatches;
struct ReadPlan;

/// Decodes some columns of a file, at the rows asked for, checking page checksums. Pages between
/// those are passed over where that is possible. Errors are the reader's, which outlives it.
class ParquetProjection {
 public:
  ParquetProjection(ParquetReader& reader, const Schema& wanted, ColumnMapping mapping);
  ParquetProjection(const ParquetProjection&) = delete;
  ParquetProjection& operator=(const ParquetProjection&) = delete;
  ~ParquetProjection();

  /// From 1 to `max_rows` rows of ToArrowSchema(wanted), from the file's row `first_row` on. Only
  /// while ParquetReader::ForEachGroup visits the group, and only for rows after those given
  /// before.
  BatchPtr Read(const ParquetReader::RowGroup& group, std::int64_t first_row,
                std::int64_t max_rows = INT64_MAX);

 private:
  friend class ParquetReader;

  std::span<const int> leaves() const;
  void EndGroup();

  ParquetReader& reader_;
  const std::unique_ptr<const ReadPlan> plan_;
  const ArrowSchemaPtr schema_;
  const LegacyCalendar calendar_;
  /// Null until the group is read.
  std::unique_ptr<GroupBatches> batches_;
};

}  // namespace fluvial
