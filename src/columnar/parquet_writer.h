#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "columnar/row_group_encoder.h"
#include "columnar/seal.h"
#include "columnar/thrift.h"
#include "storage/store.h"

namespace fluvial {

/// Joins row groups that were encoded apart into one Parquet file. Arrow's own writer encodes one
/// row group at a time; this copies their pages as they are, and writes the footer.
class ParquetWriter {
 public:
  explicit ParquetWriter(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}

  /// A row group's number in its file is a 16-bit integer.
  static constexpr int kMaxRowGroups = INT16_MAX;

  /// All row groups come from one encoder.
  void Append(EncodedRowGroup row_group);

  /// Needs at least one row group.
  void Close();

  std::int64_t size_bytes() const { return size_bytes_; }
  int row_groups() const { return static_cast<int>(row_groups_.size()); }
  /// Of the footer and the page indexes, which stay in memory until Close.
  std::int64_t held_bytes() const {
    return packed_bytes_ + std::ssize(column_indexes_) + std::ssize(offset_indexes_);
  }

 private:
  void Write(std::string_view bytes);
  void Flush();
  /// Writes its bloom filter, collects its indexes, and returns its ColumnChunk.
  ThriftValue FinishChunk(EncodedChunk& chunk, std::uint32_t headers_checksum);

  std::unique_ptr<WritableFile> file_;
  std::string unwritten_;
  std::int64_t size_bytes_ = 0;
  std::int64_t row_count_ = 0;
  std::shared_ptr<const ThriftValue> empty_footer_;
  std::vector<ThriftValue> row_groups_;  // Packed.
  std::int64_t packed_bytes_ = 0;
  // Page indexes go together before the footer, where readers fetch them in one request.
  std::string column_indexes_;
  std::string offset_indexes_;
  Seal seal_;
};

}  // namespace fluvial
