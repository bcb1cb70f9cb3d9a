#include "fluvial/stream.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "api/internals.h"

namespace fluvial {
namespace {

constexpr std::string_view kInputFailed = "the stream of rows failed";

class ForeignSource final : public BatchSource {
 public:
  explicit ForeignSource(ArrowArrayStream* stream)
      : reader_(Unwrap(arrow::ImportRecordBatchReader(stream), ErrorCode::kInvalidInput,
                       kInputFailed)) {}

  ArrowSchemaPtr schema() const override { return reader_->schema(); }

  BatchPtr Next() override {
    BatchPtr batch = Unwrap(reader_->Next(), ErrorCode::kInvalidInput, kInputFailed);
    if (batch)
      Check(batch->Validate(), ErrorCode::kInvalidInput, "the stream gave a malformed batch");
    return batch;
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> reader_;
};

/// A source that has failed must not later seem to have ended, which would pass for success.
class FailsForGood final : public BatchSource {
 public:
  explicit FailsForGood(std::unique_ptr<BatchSource> source)
      : schema_(source->schema()), source_(std::move(source)) {}

  ArrowSchemaPtr schema() const override { return schema_; }

  BatchPtr Next() override {
    if (failure_) std::rethrow_exception(failure_);
    try {
      BatchPtr batch = source_ ? source_->Next() : nullptr;
      if (!batch) source_.reset();
      return batch;
    } catch (...) {
      failure_ = std::current_exception();
      source_.reset();
      throw;
    }
  }

 private:
  ArrowSchemaPtr schema_;
  std::unique_ptr<BatchSource> source_;
  std::exception_ptr failure_;
};

class ExportedSource final : public arrow::RecordBatchReader {
 public:
  explicit ExportedSource(std::unique_ptr<BatchSource> source) : source_(std::move(source)) {}

  ArrowSchemaPtr schema() const override { return source_->schema(); }

  arrow::Status ReadNext(BatchPtr* batch) override {
    const arrow::Status status = CatchAsStatus([&] {
      *batch = source_->Next();
      return arrow::Status::OK();
    });
    return status.ok() ? status : status.WithDetail(nullptr);
  }

 private:
  std::unique_ptr<BatchSource> source_;
};

BatchSource& Require(const std::unique_ptr<BatchSource>& source) {
  if (!source)
    Fail(ErrorCode::kInvalidArgument,
         "this stream has been moved from. Use the one that it was moved to.");
  return *source;
}

}  // namespace

Stream::Stream(ArrowArrayStream* source)
    : Stream(AtBoundary([&]() -> std::unique_ptr<BatchSource> {
        if (source == nullptr)
          Fail(ErrorCode::kInvalidArgument, "the ArrowArrayStream is a null pointer.");
        return std::make_unique<ForeignSource>(source);
      })) {}

Stream::Stream(std::unique_ptr<BatchSource> source)
    : source_(std::make_unique<FailsForGood>(std::move(source))) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

void Stream::GetSchema(ArrowSchema* out) const {
  AtBoundary([&] { Check(arrow::ExportSchema(*Require(source_).schema(), out)); });
}

bool Stream::Next(ArrowArray* out) {
  return AtBoundary([&] {
    const BatchPtr batch = Require(source_).Next();
    if (batch) Check(arrow::ExportRecordBatch(*batch, out));
    return batch != nullptr;
  });
}

void Stream::ExportTo(ArrowArrayStream* out) && {
  AtBoundary([&] {
    Check(arrow::ExportRecordBatchReader(
        std::make_shared<ExportedSource>(Internals::TakeSource(std::move(*this))), out));
  });
}

Stream Internals::MakeStream(std::unique_ptr<BatchSource> source) {
  return Stream(std::move(source));
}

Stream Internals::MakeStream(const BatchPtr& batch) {
  return Stream(SourceOfBatches(batch->schema(), {batch}));
}

std::unique_ptr<BatchSource> Internals::TakeSource(Stream&& stream) {
  Require(stream.source_);
  return std::move(stream).source_;
}

}  // namespace fluvial
