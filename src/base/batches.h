#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/arrow.h"

// Picking and joining rows. All of these work on batches without columns too.

namespace fluvial {

using MaskPtr = std::shared_ptr<arrow::BooleanArray>;

/// One byte for each row, 0 or 1, in Arrow's form.
MaskPtr ToBooleans(std::span<const std::uint8_t> mask);

/// The places at which it is true.
std::vector<std::int32_t> RowsWhere(const arrow::BooleanArray& mask);

/// A null pointer keeps all.
BatchPtr Filtered(const BatchPtr& rows, const MaskPtr& keep);

ArrayPtr TakeRows(const ArrayPtr& values, std::span<const std::int32_t> rows);
BatchPtr TakeRows(const BatchPtr& batch, std::span<const std::int32_t> rows);

/// At least one, all of one type. Throws kLimitExceeded beyond 2 GiB of strings.
ArrayPtr JoinArrays(const std::vector<ArrayPtr>& arrays);

/// At least one, all of one schema.
BatchPtr Concatenated(const std::vector<BatchPtr>& batches);

BatchPtr WithColumn(const BatchPtr& rows, const std::string& name, const ArrayPtr& values);

template <typename ArrayType>
std::shared_ptr<ArrayType> ArrayOfNumbers(std::vector<typename ArrayType::value_type> numbers) {
  const auto length = std::ssize(numbers);
  return std::make_shared<ArrayType>(length, arrow::Buffer::FromVector(std::move(numbers)));
}

}  // namespace fluvial
