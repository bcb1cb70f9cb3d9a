#pragma once

#include <exception>
#include <memory>
#include <string_view>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/result.h>
#include <arrow/type.h>

#include "base/error.h"

namespace fluvial {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using ArrowTypePtr = std::shared_ptr<arrow::DataType>;
using ArrowSchemaPtr = std::shared_ptr<arrow::Schema>;

/// Registers Arrow's compute kernels, once. The public API calls it on the way in.
void InitializeArrow();

/// Throws what a failed Status carries, or else an Error with "{context}: {Arrow's text}".
[[noreturn]] void FailWithStatus(const arrow::Status& status, ErrorCode code,
                                 std::string_view context);

/// Without a code: for calls that can only run out of memory, unless we have a bug.
inline void Check(const arrow::Status& status, ErrorCode code = ErrorCode::kBug,
                  std::string_view context = "unexpected failure in Arrow") {
  if (!status.ok()) [[unlikely]] {
    FailWithStatus(status, code, context);
  }
}

template <typename T, typename... CodeAndContext>
T Unwrap(arrow::Result<T> result, const CodeAndContext&... code_and_context) {
  Check(result.status(), code_and_context...);
  return std::move(result).ValueUnsafe();
}

/// A failed Status that carries an exception through Arrow's code, for Check() to rethrow.
arrow::Status StatusOfException(const std::exception_ptr& exception);

/// Runs our code from inside Arrow's, which expects a Status or Result and no exception.
template <typename Function>
auto CatchAsStatus(Function&& function) -> decltype(function()) {
  try {
    return std::forward<Function>(function)();
  } catch (...) {
    return StatusOfException(std::current_exception());
  }
}

/// The bytes that these rows take, counting only the part of a shared buffer that they use.
std::int64_t BytesOf(const arrow::ArrayData& array);
std::int64_t BytesOf(const arrow::RecordBatch& batch);

}  // namespace fluvial
