#include "columnar/row_group_encoder.h"

#include <algorithm>
#include <array>

#include <arrow/chunked_array.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/schema.h>
#include <parquet/properties.h>
#include <parquet/schema.h>

#include "base/text.h"
#include "columnar/chunk_statistics.h"
#include "columnar/encode/arrow_encoder.h"
#include "columnar/encode/encoding_choice.h"
#include "columnar/encode/flat_encoder.h"
#include "columnar/parquet_fields.h"
#include "fluvial/table.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

struct Codec {
  std::string_view name;
  arrow::Compression::type id;
  std::string_view extension;
};

// The first is the default, as in Spark and delta-rs.
constexpr auto kCodecs = std::to_array<Codec>({
    {"snappy", arrow::Compression::SNAPPY, ".snappy.parquet"},
    {"zstd", arrow::Compression::ZSTD, ".zstd.parquet"},
    {"gzip", arrow::Compression::GZIP, ".gz.parquet"},
    {"lz4_raw", arrow::Compression::LZ4, ".lz4raw.parquet"},
    // Spark fails on large pages in Arrow's version of the older, framed LZ4.
    {"lz4", arrow::Compression::LZ4, ".lz4raw.parquet"},
    {"uncompressed", arrow::Compression::UNCOMPRESSED, ".parquet"},
    {"none", arrow::Compression::UNCOMPRESSED, ".parquet"},
});

/// Only on request: Spark cannot read it without a further library.
constexpr Codec kBrotli{"brotli", arrow::Compression::BROTLI, ".br.parquet"};

const Codec& RequestedCodec(const std::string& given) {
  const std::string name = FoldCase(given);
  if (name == kBrotli.name) return kBrotli;
  const auto* codec = std::ranges::find(kCodecs, name, &Codec::name);
  if (codec != kCodecs.end()) return *codec;
  Fail(ErrorCode::kInvalidArgument,
       "the Parquet option compression cannot be {}. Choose from: UNCOMPRESSED, SNAPPY, GZIP, "
       "BROTLI, LZ4, LZ4_RAW, ZSTD.",
       Quoted(given));
}

void RequireLevelOfCodec(int level, arrow::Compression::type codec) {
  using Library = arrow::util::Codec;
  if (!Library::SupportsCompressionLevel(codec))
    Fail(ErrorCode::kInvalidArgument,
         "the compression {} has no levels. Leave out compression_level, or choose ZSTD.",
         Library::GetCodecAsString(codec));
  const int lowest = Unwrap(Library::MinimumCompressionLevel(codec));
  const int highest = Unwrap(Library::MaximumCompressionLevel(codec));
  if (level < lowest || level > highest)
    Fail(ErrorCode::kInvalidArgument, "the compression_level of {} cannot be {}. Give {} to {}.",
         Library::GetCodecAsString(codec), level, lowest, highest);
}

void RequireUsableSizes(const ParquetOptions& options) {
  for (const auto& [name, size] : {std::pair{"max_row_group_rows", options.max_row_group_rows},
                                   {"page_bytes", options.page_bytes},
                                   {"max_page_rows", options.max_page_rows},
                                   {"dictionary_page_bytes", options.dictionary_page_bytes},
                                   {"batch_rows", options.batch_rows},
                                   {"max_bound_bytes", options.max_bound_bytes}}) {
    if (size && *size < 1)
      Fail(ErrorCode::kInvalidArgument, "the Parquet option {} is {}. Give 1 or more.", name,
           *size);
  }
  if (options.page_version && options.page_version != 1 && options.page_version != 2)
    Fail(ErrorCode::kInvalidArgument, "the Parquet option page_version is {}. Give 1 or 2.",
         *options.page_version);
}

void SetFileProperties(const ParquetOptions& options,
                       parquet::WriterProperties::Builder& properties) {
  // Arrow adds these to positions, which must not overflow.
  const auto bounded = [](std::int64_t size) { return std::min<std::int64_t>(size, INT32_MAX); };
  if (options.compression_level) properties.compression_level(*options.compression_level);
  if (options.page_bytes) properties.data_pagesize(bounded(*options.page_bytes));
  if (options.max_page_rows) properties.max_rows_per_page(bounded(*options.max_page_rows));
  if (options.dictionary_page_bytes)
    properties.dictionary_pagesize_limit(bounded(*options.dictionary_page_bytes));
  if (options.batch_rows) properties.write_batch_size(bounded(*options.batch_rows));
  // Arrow would drop long bounds, which are cut later.
  if (options.max_bound_bytes) properties.max_statistics_size(INT32_MAX);
  if (options.page_version == 2) properties.data_page_version(parquet::ParquetDataPageVersion::V2);
}

void SetLeafProperties(const parquet::ColumnDescriptor& column, const LeafSettings& leaf,
                       std::int64_t rows, parquet::WriterProperties::Builder& properties) {
  const std::string path = column.path()->ToDotString();
  if (leaf.dictionary == true) properties.enable_dictionary(path);
  if (leaf.dictionary == false) properties.disable_dictionary(path);
  if (leaf.encoding)
    properties.encoding(path, static_cast<parquet::Encoding::type>(*leaf.encoding));
  if (!leaf.bloom_filter) return;
  parquet::BloomFilterOptions filter{.ndv = leaf.distinct_values};
  if (!filter.ndv && column.max_repetition_level() == 0) filter.ndv = rows;
  if (leaf.false_positives) filter.fpp = *leaf.false_positives;
  properties.enable_bloom_filter(path, filter);
}

parquet::WriterProperties::Builder UsualProperties() {
  parquet::WriterProperties::Builder properties;
  properties.created_by(std::format("fluvial version {}", LibraryVersion()));
  // With the page index, no statistics go into page headers, where they could not be taken out.
  properties.enable_page_checksum()->enable_store_decimal_as_integer()->enable_write_page_index();
  return properties;
}

bool LeavesPagesToUs(const ParquetOptions& options) {
  return !options.page_bytes && !options.max_page_rows && !options.dictionary_page_bytes &&
         !options.batch_rows && !options.max_bound_bytes && options.page_version != 2;
}

}  // namespace

EncoderSettings::EncoderSettings(const Properties& properties) {
  const std::string name = FoldCase(TextProperty(properties, property::kCompression).value_or(""));
  const auto* chosen = std::ranges::find(kCodecs, name, &Codec::name);
  if (chosen == kCodecs.end()) chosen = kCodecs.begin();
  codec = chosen->id;
  extension = chosen->extension;
  allows_deltas = !HasProperty(properties, property::kParquetVersion, "1.0.0");
}

EncoderSettings::EncoderSettings(const TableDefinition& table, const ParquetOptions& given)
    : EncoderSettings(table.metadata.properties) {
  options = given;
  if (given.compression) {
    const Codec& chosen = RequestedCodec(*given.compression);
    codec = chosen.id;
    extension = chosen.extension;
  }
  if (given.compression_level)
    RequireLevelOfCodec(*given.compression_level, static_cast<arrow::Compression::type>(codec));
  RequireUsableSizes(given);
  leaves = SettingsOfLeaves(table, given);
}

std::int64_t EncodedRowGroup::size_bytes() const {
  std::int64_t bytes = 0;
  for (const EncodedChunk& chunk : chunks) {
    for (const BufferPtr& pages : chunk.pages) bytes += pages->size();
    if (chunk.bloom_filter) bytes += chunk.bloom_filter->size();
  }
  return bytes;
}

RowGroupEncoder::RowGroupEncoder(ArrowSchemaPtr schema, EncoderSettings settings)
    : schema_(std::move(schema)), settings_(std::move(settings)) {
  const auto properties = UsualProperties().build();
  Check(parquet::arrow::ToParquetSchema(schema_.get(), *properties, &stored_));
  empty_footer_ = std::make_shared<ThriftValue>(EmptyFooter(*schema_, properties));
  if (settings_.leaves.empty()) settings_.leaves.resize(stored_->num_columns());
  if (std::ssize(settings_.leaves) != stored_->num_columns())
    Fail(ErrorCode::kBug, "the Parquet options were matched with the wrong columns");
  for (int leaf = 0; const LeafSettings& options : settings_.leaves) {
    if (leaf == 0 || stored_->GetColumnRoot(leaf) != stored_->GetColumnRoot(leaf - 1)) {
      columns_.push_back({leaf, 0,
                          LeavesPagesToUs(settings_.options) && !options.dictionary.has_value() &&
                              !options.encoding && !options.bloom_filter});
    }
    ++columns_.back().leaf_count;
    ++leaf;
  }
}

std::shared_ptr<parquet::WriterProperties> RowGroupEncoder::PropertiesFor(
    std::span<const int> fields,
    std::span<const std::shared_ptr<arrow::ChunkedArray>> values) const {
  parquet::WriterProperties::Builder properties = UsualProperties();
  properties.compression(static_cast<arrow::Compression::type>(settings_.codec));
  SetFileProperties(settings_.options, properties);
  for (const auto [field, column] : std::views::zip(fields, values)) {
    if (!settings_.options.dictionary_page_bytes && IsTooVariedForDictionary(*column))
      properties.disable_dictionary(schema_->field(field)->name());
    for (int i = 0; i < columns_[field].leaf_count; ++i) {
      const int leaf = columns_[field].first_leaf + i;
      SetLeafProperties(*stored_->Column(leaf), settings_.leaves[leaf], column->length(),
                        properties);
    }
  }
  return properties.build();
}

BoundsRule RowGroupEncoder::BoundsOf(int leaf, const EncodedChunk& chunk) const {
  const parquet::ColumnDescriptor& column = *stored_->Column(leaf);
  const bool is_bytes = column.physical_type() == parquet::Type::BYTE_ARRAY;
  // NaN is left out of a maximum, and Spark would then skip the row group for `x > 5`, which is
  // true of NaN.
  return {chunk.nan_count > 0 ? FileStatisticsLevel::kNone : settings_.leaves[leaf].statistics,
          is_bytes ? settings_.options.max_bound_bytes : std::nullopt,
          column.logical_type()->is_string()};
}

EncodedRowGroup RowGroupEncoder::Encode(std::span<const BatchPtr> batches,
                                        const std::stop_token& stop) const {
  EncodedRowGroup group{std::vector<EncodedChunk>(stored_->num_columns()), 0, empty_footer_};
  for (const BatchPtr& batch : batches) group.row_count += batch->num_rows();
  PageCompressor compressor(static_cast<arrow::Compression::type>(settings_.codec),
                            settings_.options.compression_level);
  std::vector<int> others;
  arrow::FieldVector other_fields;
  arrow::ChunkedArrayVector other_values;
  for (int field = 0; field < schema_->num_fields(); ++field) {
    arrow::ArrayVector chunks;
    for (const BatchPtr& batch : batches) chunks.push_back(batch->column(field));
    auto values = std::make_shared<arrow::ChunkedArray>(std::move(chunks));
    const int leaf = columns_[field].first_leaf;
    if (const parquet::ColumnDescriptor& stored = *stored_->Column(leaf);
        columns_[field].is_free && SuitsFlatEncoder(*values, stored)) {
      group.chunks[leaf] =
          EncodeFlatColumn(*values, stored, compressor, settings_.allows_deltas, stop);
      continue;
    }
    others.push_back(field);
    other_fields.push_back(schema_->field(field));
    other_values.push_back(std::move(values));
  }
  if (!others.empty()) {
    std::vector<EncodedChunk> chunks = EncodeWithArrow(arrow::Schema(other_fields), other_values,
                                                       PropertiesFor(others, other_values), stop);
    for (std::size_t next = 0; const int field : others) {
      for (int i = 0; i < columns_[field].leaf_count; ++i)
        group.chunks[columns_[field].first_leaf + i] = std::move(chunks.at(next++));
    }
  }
  for (int leaf = 0; EncodedChunk& chunk : group.chunks) chunk.bounds = BoundsOf(leaf++, chunk);
  DropIndexesThatSplitDeltas(group.chunks);
  return group;
}

ColumnStatistics RowGroupEncoder::Statistics(const EncodedRowGroup& group, int leaf,
                                             const Type& type) const {
  const EncodedChunk& chunk = group.chunks.at(leaf);
  ColumnStatistics statistics;
  if (const ThriftValue* stored = chunk.metadata.Find(column_field::kStatistics)) {
    const ThriftValue* min = stored->Find(statistics_field::kMin);
    const ThriftValue* max = stored->Find(statistics_field::kMax);
    if (min != nullptr && max != nullptr)
      statistics = StatisticsOfBounds(min->bytes(), max->bytes(), *stored_->Column(leaf), type);
    if (const ThriftValue* nulls = stored->Find(statistics_field::kNullCount))
      statistics.null_count = nulls->number();
  }
  if (type.is_floating()) statistics.nan_count = chunk.nan_count;
  return statistics;
}

}  // namespace fluvial
