#include "columnar/row_group_encoder.h"

#include <algorithm>
#include <array>

#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "base/control.h"
#include "base/text.h"
#include "columnar/dictionary_choice.h"
#include "columnar/nan_bounds.h"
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

/// Ends the encoding at the next page after a stop: a strong compression can take minutes.
class StoppableSink final : public arrow::io::BufferOutputStream {
 public:
  StoppableSink(std::int64_t capacity, std::stop_token stop)
      : BufferOutputStream(Unwrap(arrow::AllocateResizableBuffer(capacity))),
        stop_(std::move(stop)) {}

  using BufferOutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    if (is_armed_ && stop_.stop_requested()) return arrow::Status::Cancelled("stopped");
    return BufferOutputStream::Write(data, size);
  }

  /// Arrow is not ready for a failure while it opens or closes a file.
  void set_armed(bool is_armed) { is_armed_ = is_armed; }

 private:
  std::stop_token stop_;
  bool is_armed_ = false;
};

}  // namespace

EncoderSettings::EncoderSettings(const Properties& properties) {
  const std::string name = FoldCase(TextProperty(properties, property::kCompression).value_or(""));
  const auto* chosen = std::ranges::find(kCodecs, name, &Codec::name);
  if (chosen == kCodecs.end()) chosen = kCodecs.begin();
  codec = chosen->id;
  extension = chosen->extension;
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

RowGroupEncoder::RowGroupEncoder(ArrowSchemaPtr schema, EncoderSettings settings)
    : schema_(std::move(schema)), settings_(std::move(settings)) {
  std::shared_ptr<parquet::SchemaDescriptor> stored;
  Check(parquet::arrow::ToParquetSchema(schema_.get(), *parquet::default_writer_properties(),
                                        &stored));
  if (settings_.leaves.empty()) settings_.leaves.resize(stored->num_columns());
  if (std::ssize(settings_.leaves) != stored->num_columns())
    Fail(ErrorCode::kBug, "the Parquet options were matched with the wrong columns");
  for (int i = 0; const LeafSettings& leaf : settings_.leaves) {
    const parquet::ColumnDescriptor& column = *stored->Column(i++);
    leaves_.push_back({column.path()->ToDotString(), column.max_repetition_level() > 0, leaf});
    const bool is_bytes = column.physical_type() == parquet::Type::BYTE_ARRAY;
    bounds_.push_back({leaf.statistics, is_bytes ? settings_.options.max_bound_bytes : std::nullopt,
                       column.logical_type()->is_string()});
  }
}

std::shared_ptr<parquet::WriterProperties> RowGroupEncoder::PropertiesFor(
    const arrow::ChunkedArrayVector& columns) const {
  parquet::WriterProperties::Builder properties;
  properties.compression(static_cast<arrow::Compression::type>(settings_.codec));
  // With the page index, no statistics go into page headers, where they could not be taken out.
  properties.enable_page_checksum()->enable_store_decimal_as_integer()->enable_write_page_index();
  SetFileProperties(settings_.options, properties);
  for (int column = 0; column < schema_->num_fields(); ++column) {
    if (!settings_.options.dictionary_page_bytes && IsTooVariedForDictionary(*columns[column]))
      properties.disable_dictionary(schema_->field(column)->name());
  }
  for (const auto& [path, is_repeated, leaf] : leaves_) {
    if (leaf.dictionary == true) properties.enable_dictionary(path);
    if (leaf.dictionary == false) properties.disable_dictionary(path);
    if (leaf.encoding)
      properties.encoding(path, static_cast<parquet::Encoding::type>(*leaf.encoding));
    if (!leaf.bloom_filter) continue;
    parquet::BloomFilterOptions filter{.ndv = leaf.distinct_values};
    if (!filter.ndv && !is_repeated) filter.ndv = columns[0]->length();
    if (leaf.false_positives) filter.fpp = *leaf.false_positives;
    properties.enable_bloom_filter(path, filter);
  }
  return properties.build();
}

EncodedRowGroup RowGroupEncoder::Encode(std::span<const BatchPtr> batches,
                                        const std::stop_token& stop) const {
  arrow::ChunkedArrayVector columns;
  for (int column = 0; column < schema_->num_fields(); ++column) {
    arrow::ArrayVector chunks;
    for (const BatchPtr& batch : batches) chunks.push_back(batch->column(column));
    columns.push_back(std::make_shared<arrow::ChunkedArray>(std::move(chunks)));
  }

  // Room that is never written to is never paid for, and growing would copy.
  std::int64_t capacity = 4096;
  for (const BatchPtr& batch : batches) capacity += BytesOf(*batch);
  const auto sink = std::make_shared<StoppableSink>(capacity, stop);
  const auto writer = Unwrap(parquet::arrow::FileWriter::Open(
      *schema_, arrow::default_memory_pool(), sink, PropertiesFor(columns)));
  Check(writer->NewRowGroup());
  for (int column = 0; column < schema_->num_fields(); ++column) {
    sink->set_armed(true);
    const arrow::Status status = writer->WriteColumnChunk(columns[column]);
    sink->set_armed(false);
    CheckStop({.stop = stop});
    if (!status.ok()) {
      FailWithStatus(
          status, ErrorCode::kInvalidValue,
          "cannot store column " + Quoted(schema_->field(column)->name()) + " as Parquet");
    }
  }
  Check(writer->Close());
  return {Unwrap(sink->Finish()), writer->metadata()->num_rows(), writer->metadata(),
          WithoutBoundsOfNans(bounds_, batches)};
}

}  // namespace fluvial
