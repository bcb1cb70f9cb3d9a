#pragma once

// Adapts Fluvial's streams to Arrow's C++ types. It is all in this header, so it works with the
// caller's version of Arrow, which the caller links.

#include <memory>
#include <utility>

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "fluvial/stream.h"

namespace fluvial {
namespace detail {

inline void ThrowIfFailed(const arrow::Status& status) {
  if (!status.ok()) throw Error(ErrorCode::kInvalidInput, status.ToString());
}

template <typename T>
T ValueOrThrow(arrow::Result<T> result) {
  ThrowIfFailed(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace detail

inline Stream FromArrow(std::shared_ptr<arrow::RecordBatchReader> reader) {
  ArrowArrayStream exported;
  detail::ThrowIfFailed(arrow::ExportRecordBatchReader(std::move(reader), &exported));
  return Stream(&exported);
}

inline Stream FromArrow(std::shared_ptr<arrow::Table> table) {
  return FromArrow(std::make_shared<arrow::TableBatchReader>(std::move(table)));
}

inline Stream FromArrow(std::shared_ptr<arrow::RecordBatch> batch) {
  return FromArrow(detail::ValueOrThrow(arrow::RecordBatchReader::Make({std::move(batch)})));
}

/// Streams the rows. Errors arrive as Arrow's Status.
inline std::shared_ptr<arrow::RecordBatchReader> ToArrowReader(Stream rows) {
  ArrowArrayStream exported;
  std::move(rows).ExportTo(&exported);
  return detail::ValueOrThrow(arrow::ImportRecordBatchReader(&exported));
}

/// Reads all the rows into memory. Throws Error.
inline std::shared_ptr<arrow::Table> ToArrowTable(Stream rows) {
  ArrowSchema exported_schema;
  rows.GetSchema(&exported_schema);
  const auto schema = detail::ValueOrThrow(arrow::ImportSchema(&exported_schema));
  arrow::RecordBatchVector batches;
  for (ArrowArray batch; rows.Next(&batch);) {
    batches.push_back(detail::ValueOrThrow(arrow::ImportRecordBatch(&batch, schema)));
  }
  return detail::ValueOrThrow(arrow::Table::FromRecordBatches(schema, batches));
}

}  // namespace fluvial
