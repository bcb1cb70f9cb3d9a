#include "columnar/parquet_writer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <arrow/buffer.h>

namespace fluvial {
namespace {

constexpr std::string_view kMagic = "PAR1";
constexpr std::size_t kTrailerBytes = 8;  // The footer's length, then the magic.

// Field ids of parquet.thrift.
namespace file_field {
constexpr int kRowCount = 3;
constexpr int kRowGroups = 4;
}  // namespace file_field
namespace group_field {
constexpr int kColumns = 1;
constexpr int kFileOffset = 5;
constexpr int kOrdinal = 7;
}  // namespace group_field
namespace chunk_field {
constexpr int kFileOffset = 2;
constexpr int kMetadata = 3;
constexpr int kOffsetIndexOffset = 4;
constexpr int kOffsetIndexLength = 5;
constexpr int kColumnIndexOffset = 6;
constexpr int kColumnIndexLength = 7;
}  // namespace chunk_field
// In ColumnMetaData: the first data page, index page and dictionary page, and the bloom filter.
constexpr std::array kColumnOffsetFields = {9, 10, 11, 14};
constexpr int kPageLocationsField = 1;
constexpr int kPageOffsetField = 1;

/// Writers put 0 in the offsets that they do not use.
void ShiftIfSet(ThriftValue* offset, std::int64_t shift) {
  if (offset != nullptr && offset->number() != 0) offset->number() += shift;
}

}  // namespace

void ParquetWriter::Append(const EncodedRowGroup& row_group) {
  const auto source = static_cast<std::string_view>(*row_group.file);
  std::uint32_t footer_bytes = 0;
  std::memcpy(&footer_bytes, &source[source.size() - kTrailerBytes], sizeof footer_bytes);
  auto pages_end = static_cast<std::int64_t>(source.size() - kTrailerBytes - footer_bytes);
  ThriftValue footer = ThriftValue::ParseStruct(source.substr(pages_end));
  ThriftValue group = std::move(footer.At(file_field::kRowGroups).items().at(0));
  const std::int64_t rows = std::exchange(footer.At(file_field::kRowCount).number(), 0);
  if (!footer_) {
    footer.At(file_field::kRowGroups).items().clear();
    footer_ = std::move(footer);
    Write(kMagic);
  }

  const std::int64_t shift = size_bytes_ - std::ssize(kMagic);
  for (std::size_t leaf = 0; ThriftValue& chunk : group.At(group_field::kColumns).items()) {
    for (const int index : {chunk_field::kColumnIndexOffset, chunk_field::kOffsetIndexOffset}) {
      if (ThriftValue* offset = chunk.Find(index))
        pages_end = std::min(pages_end, offset->number());
    }
    AdoptColumnChunk(chunk, source, shift, row_group.bounds.at(leaf++));
  }
  std::vector<ThriftValue>& groups = footer_.value().At(file_field::kRowGroups).items();
  ShiftIfSet(group.Find(group_field::kFileOffset), shift);
  if (ThriftValue* ordinal = group.Find(group_field::kOrdinal))
    ordinal->number() = std::ssize(groups);
  group.Pack();
  packed_bytes_ += std::ssize(group.bytes());
  groups.push_back(std::move(group));
  ++row_groups_;
  footer_.value().At(file_field::kRowCount).number() += rows;
  Write(source.substr(kMagic.size(), pages_end - kMagic.size()));
}

/// Leaves the offsets of the chunk's indexes relative to our collections of them, until Close.
void ParquetWriter::AdoptColumnChunk(ThriftValue& chunk, std::string_view source,
                                     std::int64_t shift, const BoundsRule& bounds) {
  LimitChunkBounds(chunk.At(chunk_field::kMetadata), bounds);
  ShiftIfSet(chunk.Find(chunk_field::kFileOffset), shift);
  for (const int field : kColumnOffsetFields)
    ShiftIfSet(chunk.At(chunk_field::kMetadata).Find(field), shift);
  if (ThriftValue* offset = chunk.Find(chunk_field::kColumnIndexOffset)) {
    const std::int64_t start = std::exchange(offset->number(), std::ssize(column_indexes_));
    std::int64_t& length = chunk.At(chunk_field::kColumnIndexLength).number();
    if (const auto index = LimitedPageBounds(source.substr(start, length), bounds)) {
      column_indexes_ += *index;
      length = std::ssize(*index);
    } else {
      chunk.Remove(chunk_field::kColumnIndexOffset);
      chunk.Remove(chunk_field::kColumnIndexLength);
    }
  }
  if (ThriftValue* offset = chunk.Find(chunk_field::kOffsetIndexOffset)) {
    ThriftValue index = ThriftValue::ParseStruct(source.substr(offset->number()));
    for (ThriftValue& page : index.At(kPageLocationsField).items())
      page.At(kPageOffsetField).number() += shift;
    offset->number() = std::ssize(offset_indexes_);
    offset_indexes_ += index.Serialize();
    chunk.At(chunk_field::kOffsetIndexLength).number() =
        std::ssize(offset_indexes_) - offset->number();
  }
}

void ParquetWriter::Close() {
  if (!footer_) Fail(ErrorCode::kBug, "a Parquet file was closed without a row group");
  for (ThriftValue& group : footer_.value().At(file_field::kRowGroups).items()) {
    group = ThriftValue::ParseStruct(group.bytes());
    for (ThriftValue& chunk : group.At(group_field::kColumns).items()) {
      if (ThriftValue* offset = chunk.Find(chunk_field::kColumnIndexOffset))
        offset->number() += size_bytes_;
      if (ThriftValue* offset = chunk.Find(chunk_field::kOffsetIndexOffset)) {
        offset->number() += size_bytes_ + std::ssize(column_indexes_);
      }
    }
    group.Pack();
  }
  const std::string footer = footer_->Serialize();
  const auto length = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(footer.size()));
  std::string tail = column_indexes_ + offset_indexes_ + footer;
  Write(tail.append(length.begin(), length.end()).append(kMagic));
  file_->Close();
}

void ParquetWriter::Write(std::string_view bytes) {
  file_->Append(bytes);
  size_bytes_ += std::ssize(bytes);
}

}  // namespace fluvial
