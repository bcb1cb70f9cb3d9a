#include <arrow/array.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include "formats/write/row_writer.h"

namespace fluvial::formats {
namespace {

/// A row group is held in memory until it is full.
constexpr std::int64_t kRowGroupBytes = 128 << 20;

void CheckParquet(const arrow::Status& status) {
  Check(status, ErrorCode::kInvalidSchema, "cannot write these rows as Parquet");
}

/// Arrow's writer refuses nulls in a required field even where its struct is null, and so they
/// would not be written. This marks those values valid.
std::shared_ptr<arrow::ArrayData> WithoutHiddenNulls(const ArrayPtr& array) {
  if (array->type()->num_fields() == 0) return array->data();
  auto data = array->data()->Copy();
  if (array->type_id() != arrow::Type::STRUCT) {
    for (auto& child : data->child_data) child = WithoutHiddenNulls(arrow::MakeArray(child));
    return data;
  }
  const auto& parent = static_cast<const arrow::StructArray&>(*array);
  for (int i = 0; i < parent.num_fields(); ++i) {
    const ArrayPtr field = Unwrap(parent.GetFlattenedField(i));
    auto child = WithoutHiddenNulls(field)->Copy();
    if (!parent.type()->field(i)->nullable() && field->null_count() == parent.null_count()) {
      child->buffers[0] = nullptr;
      child->null_count = 0;
    }
    data->child_data[i] = std::move(child);
  }
  // The flattened fields start at the struct's first row.
  if (data->offset != 0 && data->buffers[0]) {
    data->buffers[0] = Unwrap(arrow::internal::CopyBitmap(
        arrow::default_memory_pool(), data->buffers[0]->data(), data->offset, data->length));
  }
  data->offset = 0;
  return data;
}

/// Parquet's code keeps only the text of a failed write. This keeps the Error.
class ParquetOutput final : public arrow::io::OutputStream {
 public:
  explicit ParquetOutput(OutputPtr output) : output_(std::move(output)) {}

  /// Throws the failure of a write if there was one, or else that of `status`.
  void CheckCall(const arrow::Status& status) const {
    Check(failure_);
    CheckParquet(status);
  }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    if (failure_.ok()) failure_ = output_->Write(data, size);
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  OutputPtr output_;
  arrow::Status failure_;
  std::int64_t position_ = 0;
};

class ParquetRowWriter final : public RowWriter {
 public:
  ParquetRowWriter(const arrow::Schema& schema, OutputPtr output)
      : output_(std::make_shared<ParquetOutput>(std::move(output))) {
    auto writer = parquet::arrow::FileWriter::Open(
        schema, arrow::default_memory_pool(), output_,
        parquet::WriterProperties::Builder().compression(arrow::Compression::SNAPPY)->build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->set_use_threads(false)->build());
    output_->CheckCall(writer.status());
    writer_ = std::move(writer).ValueUnsafe();
  }

  void Write(const BatchPtr& batch) override {
    if (group_bytes_ >= kRowGroupBytes) {
      output_->CheckCall(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    group_bytes_ += BytesOf(*batch);
    arrow::ArrayDataVector columns;
    for (const ArrayPtr& column : batch->columns()) columns.push_back(WithoutHiddenNulls(column));
    output_->CheckCall(writer_->WriteRecordBatch(
        *arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(columns))));
  }

  void Finish() override { output_->CheckCall(writer_->Close()); }

 private:
  std::shared_ptr<ParquetOutput> output_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::int64_t group_bytes_ = 0;
};

class ArrowRowWriter final : public RowWriter {
 public:
  ArrowRowWriter(const ArrowSchemaPtr& schema, const OutputPtr& output) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    writer_ = Unwrap(arrow::ipc::MakeFileWriter(output, schema, options), kCode, kContext);
  }

  void Write(const BatchPtr& batch) override {
    Check(writer_->WriteRecordBatch(*batch), kCode, kContext);
  }

  void Finish() override { Check(writer_->Close(), kCode, kContext); }

 private:
  static constexpr ErrorCode kCode = ErrorCode::kInvalidSchema;
  static constexpr std::string_view kContext = "cannot write these rows as an Arrow file";

  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<RowWriter> MakeParquetWriter(const ArrowSchemaPtr& schema, OutputPtr output) {
  return std::make_unique<ParquetRowWriter>(*schema, std::move(output));
}

std::unique_ptr<RowWriter> MakeArrowWriter(const ArrowSchemaPtr& schema, const OutputPtr& output) {
  return std::make_unique<ArrowRowWriter>(schema, output);
}

}  // namespace fluvial::formats
