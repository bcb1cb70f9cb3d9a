#include "columnar/row_group_encoder.h"

#include <algorithm>
#include <array>

#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include "base/text.h"
#include "columnar/dictionary_choice.h"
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
    {"lz4", arrow::Compression::LZ4_HADOOP, ".lz4hadoop.parquet"},
    {"uncompressed", arrow::Compression::UNCOMPRESSED, ".parquet"},
    {"none", arrow::Compression::UNCOMPRESSED, ".parquet"},
});

}  // namespace

RowGroupEncoder::RowGroupEncoder(ArrowSchemaPtr schema, const Properties& properties)
    : schema_(std::move(schema)) {
  const std::string name = FoldCase(TextProperty(properties, property::kCompression).value_or(""));
  const auto* codec = std::ranges::find(kCodecs, name, &Codec::name);
  if (codec == kCodecs.end()) codec = kCodecs.begin();
  codec_ = codec->id;
  extension_ = codec->extension;
}

EncodedRowGroup RowGroupEncoder::Encode(std::span<const BatchPtr> batches) const {
  parquet::WriterProperties::Builder properties;
  properties.compression(static_cast<arrow::Compression::type>(codec_));
  properties.enable_page_checksum()->enable_store_decimal_as_integer();
  arrow::ChunkedArrayVector columns;
  for (int column = 0; column < schema_->num_fields(); ++column) {
    arrow::ArrayVector chunks;
    for (const BatchPtr& batch : batches) chunks.push_back(batch->column(column));
    columns.push_back(std::make_shared<arrow::ChunkedArray>(std::move(chunks)));
    if (IsTooVariedForDictionary(*columns.back()))
      properties.disable_dictionary(schema_->field(column)->name());
  }

  // Room that is never written to is never paid for, and growing would copy.
  std::int64_t capacity = 4096;
  for (const BatchPtr& batch : batches) capacity += BytesOf(*batch);
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create(capacity));
  const auto writer = Unwrap(parquet::arrow::FileWriter::Open(
      *schema_, arrow::default_memory_pool(), sink, properties.build()));
  Check(writer->NewRowGroup());
  for (int column = 0; column < schema_->num_fields(); ++column) {
    if (const arrow::Status status = writer->WriteColumnChunk(columns[column]); !status.ok()) {
      FailWithStatus(
          status, ErrorCode::kInvalidValue,
          "cannot store column " + Quoted(schema_->field(column)->name()) + " as Parquet");
    }
  }
  Check(writer->Close());
  return {Unwrap(sink->Finish()), writer->metadata()->num_rows(), writer->metadata()};
}

}  // namespace fluvial
