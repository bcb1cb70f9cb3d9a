#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "columnar/row_group_encoder.h"
#include "columnar/thrift.h"
#include "storage/store.h"

namespace fluvial {

/// Joins row groups that were encoded apart into one Parquet file. Arrow's own writer encodes one
/// row group at a time; this copies their pages as they are and corrects the offsets in the footer.
class ParquetWriter {
 public:
  explicit ParquetWriter(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}

  /// A row group's number in its file is a 16-bit integer.
  static constexpr int kMaxRowGroups = INT16_MAX;

  /// All row groups come from one encoder.
  void Append(const EncodedRowGroup& row_group);

  /// Needs at least one row group.
  void Close();

  std::int64_t size_bytes() const { return size_bytes_; }
  int row_groups() const { return row_groups_; }
  /// Of the footer and the page indexes, which stay in memory until Close.
  std::int64_t held_bytes() const {
    return packed_bytes_ + std::ssize(column_indexes_) + std::ssize(offset_indexes_);
  }

 private:
  void Write(std::string_view bytes);
  void AdoptColumnChunk(ThriftValue& chunk, std::string_view source, std::int64_t shift,
                        const BoundsRule& bounds);

  std::unique_ptr<WritableFile> file_;
  std::int64_t size_bytes_ = 0;
  int row_groups_ = 0;
  std::int64_t packed_bytes_ = 0;
  std::optional<ThriftValue> footer_;  // Its row groups are packed.
  // Page indexes go together before the footer, where readers fetch them in one request.
  std::string column_indexes_;
  std::string offset_indexes_;
};

}  // namespace fluvial
