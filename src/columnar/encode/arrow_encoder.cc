#include "columnar/encode/arrow_encoder.h"

#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include "base/control.h"
#include "base/text.h"
#include "columnar/encode/nan_counts.h"
#include "columnar/page_bytes.h"
#include "columnar/parquet_fields.h"

namespace fluvial {
namespace {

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

/// A whole file, with one row group unless there are no `columns`.
BufferPtr WrittenByArrow(const arrow::Schema& schema,
                         std::span<const std::shared_ptr<arrow::ChunkedArray>> columns,
                         const std::shared_ptr<parquet::WriterProperties>& properties,
                         const std::stop_token& stop) {
  // Room that is never written to is never paid for, and growing would copy.
  std::int64_t capacity = 4096;
  for (const auto& column : columns) {
    for (const ArrayPtr& chunk : column->chunks()) capacity += BytesOf(*chunk->data());
  }
  const auto sink = std::make_shared<StoppableSink>(capacity, stop);
  const auto writer = Unwrap(
      parquet::arrow::FileWriter::Open(schema, arrow::default_memory_pool(), sink, properties));
  if (!columns.empty()) Check(writer->NewRowGroup());
  for (int column = 0; column < std::ssize(columns); ++column) {
    sink->set_armed(true);
    const arrow::Status status = writer->WriteColumnChunk(columns[column]);
    sink->set_armed(false);
    CheckStop({.stop = stop});
    if (!status.ok()) {
      FailWithStatus(status, ErrorCode::kInvalidValue,
                     "cannot store column " + Quoted(schema.field(column)->name()) + " as Parquet");
    }
  }
  Check(writer->Close());
  return Unwrap(sink->Finish());
}

ThriftValue FooterOfFile(std::string_view file) {
  constexpr std::size_t kTrailerBytes = 8;  // The footer's length, then the magic.
  const std::size_t end = file.size() - kTrailerBytes;
  return ThriftValue::ParseStruct(file.substr(end - LoadUnaligned<std::uint32_t>(&file[end])));
}

/// `entry` is a ColumnChunk of the file's footer.
EncodedChunk ChunkOfFile(const BufferPtr& file, ThriftValue& entry) {
  const auto part = [&](ThriftValue& parent, int offset_field, int length_field) -> BufferPtr {
    const ThriftValue* offset = parent.Find(offset_field);
    if (offset == nullptr) return nullptr;
    return arrow::SliceBuffer(file, offset->number(), parent.At(length_field).number());
  };
  EncodedChunk chunk{.metadata = std::move(entry.At(chunk_field::kMetadata))};
  const int first_page = chunk.metadata.Find(column_field::kDictionaryOffset) != nullptr
                             ? column_field::kDictionaryOffset
                             : column_field::kDataOffset;
  chunk.pages = {part(chunk.metadata, first_page, column_field::kStoredSize)};
  chunk.bloom_filter = part(chunk.metadata, column_field::kBloomOffset, column_field::kBloomLength);
  chunk.offset_index = ThriftValue::ParseStruct(static_cast<std::string_view>(*file).substr(
      entry.At(chunk_field::kOffsetIndexOffset).number()));
  if (const BufferPtr index =
          part(entry, chunk_field::kColumnIndexOffset, chunk_field::kColumnIndexLength))
    chunk.column_index = index->ToString();
  chunk.Move(-chunk.metadata.At(first_page).number());
  return chunk;
}

}  // namespace

std::vector<EncodedChunk> EncodeWithArrow(
    const arrow::Schema& schema, std::span<const std::shared_ptr<arrow::ChunkedArray>> columns,
    const std::shared_ptr<parquet::WriterProperties>& properties, const std::stop_token& stop) {
  const BufferPtr file = WrittenByArrow(schema, columns, properties, stop);
  ThriftValue footer = FooterOfFile(static_cast<std::string_view>(*file));
  std::vector<ThriftValue>& entries =
      footer.At(file_field::kRowGroups).items().at(0).At(group_field::kColumns).items();
  std::vector<EncodedChunk> chunks;
  for (const auto& column : columns) {
    for (const std::int64_t nan_count : NanCountsOfLeaves(*column)) {
      chunks.push_back(ChunkOfFile(file, entries.at(chunks.size())));
      chunks.back().nan_count = nan_count;
    }
  }
  return chunks;
}

ThriftValue EmptyFooter(const arrow::Schema& schema,
                        const std::shared_ptr<parquet::WriterProperties>& properties) {
  return FooterOfFile(static_cast<std::string_view>(*WrittenByArrow(schema, {}, properties, {})));
}

}  // namespace fluvial
