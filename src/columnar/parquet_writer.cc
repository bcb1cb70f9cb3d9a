#include "columnar/parquet_writer.h"

#include <array>
#include <bit>
#include <utility>

#include <arrow/buffer.h>

#include "columnar/parquet_fields.h"

namespace fluvial {
namespace {

constexpr std::string_view kMagic = "PAR1";
/// Smaller pieces are joined, since each write has its price.
constexpr std::size_t kLeastWriteBytes = 64 << 10;

/// Leaves the offset in `entry` relative to `indexes`, until the file is closed.
void CollectIndex(std::string_view index, std::string& indexes, ThriftValue& entry,
                  int offset_field, int length_field) {
  entry.Set(offset_field, ThriftValue::I64(std::ssize(indexes)));
  entry.Set(length_field, ThriftValue::I32(std::ssize(index)));
  indexes += index;
}

std::uint32_t ChecksumOfHeaders(const EncodedChunk& chunk) {
  std::string headers;
  for (const BufferPtr& pages : chunk.pages) {
    for (std::string_view rest(*pages); !rest.empty();) {
      const std::string_view page = rest;
      ThriftValue header = ThriftValue::TakeStruct(rest);
      headers += page.substr(0, page.size() - rest.size());
      rest = rest.substr(header.At(page_field::kStoredSize).number());
    }
  }
  return SealChecksum(headers);
}

}  // namespace

void ParquetWriter::Append(EncodedRowGroup row_group) {
  if (!empty_footer_) {
    empty_footer_ = row_group.empty_footer;
    Write(kMagic);
  }
  const std::int64_t start = size_bytes_;
  std::int64_t uncompressed_bytes = 0;
  std::vector<std::uint32_t> header_checksums;
  for (EncodedChunk& chunk : row_group.chunks) {
    header_checksums.push_back(ChecksumOfHeaders(chunk));
    chunk.Move(size_bytes_);
    for (const BufferPtr& pages : chunk.pages) Write(static_cast<std::string_view>(*pages));
    chunk.pages.clear();
    uncompressed_bytes += chunk.metadata.At(column_field::kSize).number();
  }
  const std::int64_t stored_bytes = size_bytes_ - start;
  std::vector<ThriftValue> entries;
  for (std::size_t i = 0; i < row_group.chunks.size(); ++i)
    entries.push_back(FinishChunk(row_group.chunks[i], header_checksums[i]));
  ThriftValue& group = row_groups_.emplace_back(
      ThriftValue::Struct()
          .With(group_field::kColumns, ThriftValue::List(std::move(entries)))
          .With(group_field::kSize, ThriftValue::I64(uncompressed_bytes))
          .With(group_field::kRowCount, ThriftValue::I64(row_group.row_count))
          .With(group_field::kFileOffset, ThriftValue::I64(start))
          .With(group_field::kStoredSize, ThriftValue::I64(stored_bytes)));
  group.Pack();
  packed_bytes_ += std::ssize(group.bytes());
  row_count_ += row_group.row_count;
}

ThriftValue ParquetWriter::FinishChunk(EncodedChunk& chunk, std::uint32_t headers_checksum) {
  if (chunk.bloom_filter) {
    chunk.metadata.At(column_field::kBloomOffset).number() = size_bytes_;
    Write(static_cast<std::string_view>(*chunk.bloom_filter));
  }
  LimitChunkBounds(chunk.metadata, chunk.bounds);
  ThriftValue entry = ThriftValue::Struct()
                          .With(chunk_field::kFileOffset, ThriftValue::I64(0))
                          .With(chunk_field::kMetadata, std::move(chunk.metadata));
  const std::string offsets = chunk.offset_index.Serialize();
  CollectIndex(offsets, offset_indexes_, entry, chunk_field::kOffsetIndexOffset,
               chunk_field::kOffsetIndexLength);
  const auto bounds =
      chunk.column_index ? LimitedPageBounds(*chunk.column_index, chunk.bounds) : std::nullopt;
  if (bounds)
    CollectIndex(*bounds, column_indexes_, entry, chunk_field::kColumnIndexOffset,
                 chunk_field::kColumnIndexLength);
  seal_.Add({headers_checksum, SealChecksum(bounds.value_or("") + offsets)});
  return entry;
}

void ParquetWriter::Close() {
  if (!empty_footer_) Fail(ErrorCode::kBug, "a Parquet file was closed without a row group");
  for (ThriftValue& group : row_groups_) {
    group = ThriftValue::ParseStruct(group.bytes());
    for (ThriftValue& chunk : group.At(group_field::kColumns).items()) {
      if (ThriftValue* offset = chunk.Find(chunk_field::kColumnIndexOffset))
        offset->number() += size_bytes_;
      chunk.At(chunk_field::kOffsetIndexOffset).number() +=
          size_bytes_ + std::ssize(column_indexes_);
    }
    group.Pack();
  }
  const std::string footer =
      ThriftValue(*empty_footer_)
          .With(file_field::kRowCount, ThriftValue::I64(row_count_))
          .With(file_field::kRowGroups, ThriftValue::List(std::move(row_groups_)))
          .Serialize();
  const auto length = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(footer.size()));
  for (const std::string_view part : std::initializer_list<std::string_view>{
           column_indexes_, offset_indexes_, seal_.BytesBefore(footer), footer,
           std::string_view(length), kMagic})
    Write(part);
  Flush();
  file_->Close();
}

void ParquetWriter::Write(std::string_view bytes) {
  size_bytes_ += std::ssize(bytes);
  if (bytes.size() >= kLeastWriteBytes) {
    Flush();
    file_->Append(bytes);
    return;
  }
  unwritten_ += bytes;
  if (unwritten_.size() >= 2 * kLeastWriteBytes) Flush();
}

void ParquetWriter::Flush() {
  if (!unwritten_.empty()) file_->Append(unwritten_);
  unwritten_.clear();
}

}  // namespace fluvial
