#include "formats/read/columnar_file.h"

#include <fcntl.h>

#include <algorithm>

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include "columnar/legacy_calendar.h"

namespace fluvial::formats {
namespace {

constexpr std::int64_t kBatchBytes = 8 << 20;
constexpr std::int64_t kMaxBatchRows = 64 << 10;

class ColumnarSource : public BatchSource {
 public:
  BatchPtr Next() final {
    BatchPtr batch = Read();
    // An Arrow file's offsets are trusted by the reader, and a Parquet file's text need not be
    // UTF-8.
    if (batch) Checked(batch->ValidateFull());
    return batch;
  }

 protected:
  ColumnarSource(const InputFile& input, const Control& control)
      : name_(input.name()), format_(input.format() == FileFormat::kParquet ? "Parquet" : "Arrow") {
    const FileDescriptor content = input.OpenSeekable(control);
    file_ = Checked(arrow::io::ReadableFile::Open(fcntl(content.get(), F_DUPFD_CLOEXEC, 0)));
  }

  virtual BatchPtr Read() = 0;

  void Checked(const arrow::Status& status) const {
    if (status.ok()) return;
    FailWithStatus(status, ErrorCode::kInvalidInput,
                   std::format("{} is damaged, incomplete or not {}", name_, format_));
  }

  template <typename T>
  T Checked(arrow::Result<T> result) const {
    Checked(result.status());
    return std::move(result).ValueUnsafe();
  }

  const std::shared_ptr<arrow::io::ReadableFile>& file() const { return file_; }

 private:
  std::string name_;
  std::string_view format_;
  std::shared_ptr<arrow::io::ReadableFile> file_;
};

/// The field with its INT96 timestamps in UTC. They are instants, but Arrow gives them no zone.
std::shared_ptr<arrow::Field> WithInt96Zoned(const parquet::arrow::SchemaField& node,
                                             const parquet::SchemaDescriptor& columns) {
  const ArrowTypePtr& type = node.field->type();
  if (node.is_leaf()) {
    const bool is_int96 =
        columns.Column(node.column_index)->physical_type() == parquet::Type::INT96;
    return is_int96 ? node.field->WithType(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"))
                    : node.field;
  }
  arrow::FieldVector children;
  for (const auto& child : node.children) children.push_back(WithInt96Zoned(child, columns));
  switch (type->id()) {
    case arrow::Type::STRUCT:
      return node.field->WithType(arrow::struct_(children));
    case arrow::Type::LIST:
      return node.field->WithType(arrow::list(children[0]));
    case arrow::Type::MAP:
      return node.field->WithType(std::make_shared<arrow::MapType>(children[0]));
    default:
      return node.field;
  }
}

class ParquetSource final : public ColumnarSource {
 public:
  ParquetSource(const InputFile& input, const Control& control) : ColumnarSource(input, control) {
    parquet::ReaderProperties storage;
    storage.enable_buffered_stream();
    storage.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties properties(/*use_threads=*/false);
    properties.set_pre_buffer(false);
    // Nanoseconds, the default, overflow outside the years 1677 to 2262.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    properties.set_arrow_extensions_enabled(true);
    parquet::arrow::FileReaderBuilder builder;
    Checked(builder.Open(file(), storage));
    properties.set_batch_size(RowsPerBatch(*builder.raw_reader()->metadata()));
    reader_ = Checked(builder.properties(properties)->Build());
    Checked(reader_->GetSchema(&schema_));

    // A file that Arrow wrote has its types stored, which say whether there was a zone.
    const auto& stored = reader_->parquet_reader()->metadata()->key_value_metadata();
    if (stored && stored->Contains("ARROW:schema")) return;
    arrow::FieldVector fields;
    for (const auto& node : reader_->manifest().schema_fields) {
      fields.push_back(WithInt96Zoned(node, *reader_->manifest().descr));
    }
    schema_ = arrow::schema(std::move(fields));
  }

  ArrowSchemaPtr schema() const override { return schema_; }

 private:
  static std::int64_t RowsPerBatch(const parquet::FileMetaData& metadata) {
    std::int64_t row_bytes = std::max(8 * metadata.num_columns(), 1);
    for (int i = 0; i < metadata.num_row_groups(); ++i) {
      const auto group = metadata.RowGroup(i);
      if (group->num_rows() == 0) continue;
      row_bytes = std::max(row_bytes, group->total_byte_size() / group->num_rows());
    }
    return std::clamp<std::int64_t>(kBatchBytes / row_bytes, 1, kMaxBatchRows);
  }

  BatchPtr Read() override {
    if (!batches_) batches_ = Checked(reader_->GetRecordBatchReader());
    const BatchPtr batch = Checked(batches_->Next());
    if (!batch) return nullptr;
    arrow::ArrayVector columns = batch->columns();
    const LegacyCalendar calendar(*reader_->parquet_reader()->metadata());
    for (int i = 0; i < batch->num_columns(); ++i) {
      const ArrowTypePtr& type = schema_->field(i)->type();
      if (!columns[i]->type()->Equals(type)) columns[i] = Checked(columns[i]->View(type));
      columns[i] = calendar.Rebase(columns[i]);
    }
    return arrow::RecordBatch::Make(schema_, batch->num_rows(), std::move(columns));
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  ArrowSchemaPtr schema_;
};

class IpcSource final : public ColumnarSource {
 public:
  IpcSource(const InputFile& input, const Control& control) : ColumnarSource(input, control) {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    const bool is_stream = Checked(file()->ReadAt(0, 4))->ToString() == "\xFF\xFF\xFF\xFF";
    Checked(file()->Seek(0));
    if (is_stream) {
      stream_ = Checked(arrow::ipc::RecordBatchStreamReader::Open(file(), options));
    } else {
      indexed_ = Checked(arrow::ipc::RecordBatchFileReader::Open(file(), options));
    }
  }

  ArrowSchemaPtr schema() const override {
    return stream_ ? stream_->schema() : indexed_->schema();
  }

 private:
  BatchPtr Read() override {
    if (stream_) return Checked(stream_->Next());
    if (next_ == indexed_->num_record_batches()) return nullptr;
    return Checked(indexed_->ReadRecordBatch(next_++));
  }

  std::shared_ptr<arrow::RecordBatchReader> stream_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> indexed_;
  int next_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> ReadColumnarFile(const InputFile& file, const Control& control) {
  if (file.format() == FileFormat::kParquet) return std::make_unique<ParquetSource>(file, control);
  return std::make_unique<IpcSource>(file, control);
}

}  // namespace fluvial::formats
