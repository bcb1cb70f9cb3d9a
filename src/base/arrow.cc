#include "base/arrow.h"

#include <string>

#include <arrow/array/data.h>
#include <arrow/compute/initialize.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>

namespace fluvial {
namespace {

class CarriedException final : public arrow::StatusDetail {
 public:
  static constexpr std::string_view kTypeId = "fluvial::CarriedException";

  explicit CarriedException(const std::exception_ptr& exception) { exception_ = exception; }
  const char* type_id() const override { return kTypeId.data(); }
  std::string ToString() const override { return "raised by Fluvial"; }
  [[noreturn]] void Rethrow() const { std::rethrow_exception(exception_); }

 private:
  std::exception_ptr exception_;
};

}  // namespace

void InitializeArrow() {
  static const arrow::Status status = arrow::compute::Initialize();
  Check(status);
}

void FailWithStatus(const arrow::Status& status, ErrorCode code, std::string_view context) {
  if (const auto& detail = status.detail();
      detail && detail->type_id() == CarriedException::kTypeId) {
    static_cast<const CarriedException&>(*detail).Rethrow();
  }
  if (status.IsOutOfMemory()) {
    Fail(ErrorCode::kOutOfMemory, "out of memory: {}. Lower the memory budget or the threads.",
         status.message());
  }
  if (status.IsCapacityError()) {
    Fail(ErrorCode::kLimitExceeded, "a batch is too large for Arrow: {}. Use smaller batches.",
         status.message());
  }
  Fail(code, "{}: {}", context, status.message());
}

arrow::Status StatusOfException(const std::exception_ptr& exception) {
  std::string message = "unknown exception";
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    message = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is carried all the same.
  }
  return {arrow::StatusCode::IOError, message, std::make_shared<CarriedException>(exception)};
}

std::int64_t BytesOf(const arrow::ArrayData& array) {
  // Arrow's own count builds an array of ranges, which is slow for many small columns.
  const arrow::Type::type type = array.type->id();
  const std::int64_t validity = array.MayHaveNulls() ? array.length / 8 + 1 : 0;
  if (arrow::is_primitive(type) || arrow::is_decimal(type))
    return validity + (array.length * array.type->bit_width() + 7) / 8;
  if (arrow::is_binary_like(type) && array.length > 0) {
    const auto* offsets = array.GetValues<std::int32_t>(1);
    return validity + array.length * std::int64_t{sizeof *offsets} + offsets[array.length] -
           offsets[0];
  }
  // Arrow cannot tell the referenced part for every layout, views among them.
  const auto referenced = arrow::util::ReferencedBufferSize(array);
  return referenced.ok() ? *referenced : arrow::util::TotalBufferSize(array);
}

std::int64_t BytesOf(const arrow::RecordBatch& batch) {
  std::int64_t bytes = 0;
  for (const auto& column : batch.column_data()) bytes += BytesOf(*column);
  return bytes;
}

}  // namespace fluvial
