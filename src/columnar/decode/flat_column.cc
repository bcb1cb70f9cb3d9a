#include "columnar/decode/flat_column.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <arrow/array.h>
#include <arrow/util/bit_util.h>

#include "columnar/decode/delta_numbers.h"

namespace fluvial {
namespace {

/// Levels and indices are decoded in blocks that stay in the cache.
constexpr std::size_t kNumbersInBlock = 1024;

bool HasUsualCoding(const parquet::ColumnChunkMetaData& chunk) {
  using Codec = arrow::Compression;
  using Encoding = parquet::Encoding;
  constexpr std::array kCodecs = {Codec::UNCOMPRESSED, Codec::SNAPPY, Codec::ZSTD, Codec::GZIP};
  // Writers name BIT_PACKED for levels that they do not have.
  constexpr std::array kEncodings = {Encoding::PLAIN,
                                     Encoding::PLAIN_DICTIONARY,
                                     Encoding::RLE,
                                     Encoding::BIT_PACKED,
                                     Encoding::RLE_DICTIONARY,
                                     Encoding::DELTA_BINARY_PACKED,
                                     Encoding::DELTA_LENGTH_BYTE_ARRAY};
  return !chunk.crypto_metadata() && std::ranges::contains(kCodecs, chunk.compression()) &&
         std::ranges::all_of(chunk.encodings(), [&](Encoding::type encoding) {
           return std::ranges::contains(kEncodings, encoding);
         });
}

/// A writer may note in the file that it had strings in another of Arrow's layouts. They are stored
/// alike.
ArrowTypePtr InUsualLayout(const ArrowTypePtr& type) {
  using Id = arrow::Type;
  const Id::type id = type->id();
  if (id == Id::LARGE_STRING || id == Id::STRING_VIEW) return arrow::utf8();
  return id == Id::LARGE_BINARY || id == Id::BINARY_VIEW ? arrow::binary() : type;
}

}  // namespace

std::unique_ptr<FlatColumn> FlatColumn::Open(ArrowInput& input,
                                             const parquet::arrow::SchemaField& field,
                                             const parquet::RowGroupMetaData& group,
                                             std::int64_t read_bytes,
                                             std::deque<ListedPage> listed) {
  if (!field.is_leaf()) return nullptr;
  const parquet::ColumnDescriptor& column = *group.schema()->Column(field.column_index);
  if (column.max_repetition_level() != 0 || column.max_definition_level() > 1) return nullptr;
  ArrowTypePtr type = InUsualLayout(field.field->type());
  auto values = FlatValues::For(column.physical_type(), *type);
  if (!values) return nullptr;
  const auto chunk = group.ColumnChunk(field.column_index);
  const auto range = RangeOfChunk(*chunk, input.size());
  if (!range || !HasUsualCoding(*chunk) || chunk->num_values() != group.num_rows()) return nullptr;
  const bool has_levels = column.max_definition_level() == 1;
  return std::make_unique<FlatColumn>(
      ChunkPages(input, *range, chunk->compression(), has_levels, read_bytes, std::move(listed)),
      std::move(values), std::move(type), has_levels, group.num_rows());
}

FlatColumn::FlatColumn(ChunkPages pages, std::unique_ptr<FlatValues> values, ArrowTypePtr type,
                       bool has_levels, std::int64_t rows)
    : pages_(std::move(pages)),
      values_(std::move(values)),
      type_(std::move(type)),
      has_levels_(has_levels),
      later_rows_(rows) {}

ArrayPtr FlatColumn::Read(std::int64_t rows) {
  values_->Start(rows);
  std::int64_t nulls = 0;
  for (std::int64_t done = 0; done < rows;) {
    while (page_.count == 0) StartPage();
    const std::int64_t count = std::min(page_.count, rows - done);
    const std::int64_t present = has_levels_ ? ReadLevels(done, count, rows) : count;
    ReadValues(present);
    nulls += count - present;
    page_.count -= count;
    done += count;
  }
  BufferPtr validity = std::move(validity_);
  if (nulls == 0) validity.reset();
  return arrow::MakeArray(
      arrow::ArrayData::Make(type_, rows, values_->Finish(validity, rows), nulls));
}

void FlatColumn::Skip(std::int64_t rows) {
  constexpr std::int64_t kRowsToDropAtOnce = 4096;
  while (rows > 0) {
    if (rows >= page_.count && pages_.can_skip()) {
      rows -= std::exchange(page_.count, 0);
      const std::int64_t skipped = pages_.Skip(rows);
      later_rows_ -= skipped;
      rows -= skipped;
      may_have_dictionary_ = false;
      if (rows > 0) StartPage();
    } else {
      rows -= Read(std::min(rows, kRowsToDropAtOnce))->length();
    }
  }
}

void FlatColumn::StartPage() {
  page_ = pages_.Next();
  const bool is_first = std::exchange(may_have_dictionary_, false);
  if (page_.is_dictionary) {
    RequireOfChunk(is_first);
    values_->SetDictionary(page_.values, std::exchange(page_.count, 0));
    return;
  }
  RequireOfChunk(page_.count <= later_rows_);
  later_rows_ -= page_.count;
  levels_ = NumberRuns(page_.levels, 1);
  if (page_.encoding == PageEncoding::kDeltas) {
    DecodeDeltas(page_.values, values_->stored_bytes(), page_.count, plain_);
    page_.values = plain_.bytes();
  }
  if (page_.encoding == PageEncoding::kLengthDeltas) {
    page_.values = DecodeDeltas(page_.values, sizeof(std::uint32_t), page_.count, plain_);
    lengths_ = plain_.bytes();
  }
  if (page_.encoding == PageEncoding::kRunsOfIndices) {
    if (std::optional<ChunkPages> passed = pages_.TakePassedDictionary()) {
      const ChunkPages::Page dictionary = passed->Next();
      values_->SetDictionary(dictionary.values, dictionary.count);
    }
  }
  // A page of nulls may lack even the width of its indices.
  indices_ = page_.encoding == PageEncoding::kRunsOfIndices && !page_.values.empty()
                 ? NumberRuns(page_.values.subspan(1), page_.values[0])
                 : NumberRuns();
}

std::size_t FlatColumn::ReadLevels(std::size_t first, std::size_t count, std::size_t rows) {
  if (levels_.SkipRepeated(1, count)) return count;
  if (!validity_) {
    validity_ = Unwrap(arrow::AllocateBuffer(arrow::bit_util::BytesForBits(rows)));
    std::memset(validity_->mutable_data(), 0xFF, validity_->size());
  }
  std::uint8_t* const bits = validity_->mutable_data();
  std::array<std::uint32_t, kNumbersInBlock> block;
  std::size_t present = 0;
  for (std::size_t row = first; row < first + count;) {
    const std::span levels = std::span(block).first(std::min(block.size(), first + count - row));
    levels_.Read(levels);
    for (const std::uint32_t level : levels) {
      RequireOfChunk(level <= 1);
      bits[row / 8] ^= static_cast<std::uint8_t>((1 - level) << (row % 8));
      present += level;
      ++row;
    }
  }
  return present;
}

void FlatColumn::ReadValues(std::size_t count) {
  if (page_.encoding == PageEncoding::kLengthDeltas) {
    const PageBytes lengths = TakeBytes(lengths_, count * sizeof(std::uint32_t));
    values_->AddJoined({reinterpret_cast<const std::uint32_t*>(lengths.data()), count},
                       page_.values);
    return;
  }
  if (page_.encoding != PageEncoding::kRunsOfIndices) {
    values_->AddPlain(page_.values, count);
    return;
  }
  std::array<std::uint32_t, kNumbersInBlock> block;
  while (count > 0) {
    const std::span indices = std::span(block).first(std::min(block.size(), count));
    indices_.Read(indices);
    values_->AddFromDictionary(indices);
    count -= indices.size();
  }
}

}  // namespace fluvial
