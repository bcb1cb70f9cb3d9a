#include "base/gather.h"

#include <algorithm>
#include <cstring>

#include <arrow/array.h>
#include <arrow/util/bit_util.h>

namespace fluvial {
namespace {

using PickedRows = std::span<const std::int32_t>;

template <std::size_t kWidth>
BufferPtr GatherNumbers(const arrow::ArrayData& values, PickedRows rows) {
  BufferPtr buffer = Unwrap(arrow::AllocateBuffer(rows.size() * kWidth));
  const std::uint8_t* const from = values.buffers[1]->data() + values.offset * kWidth;
  std::uint8_t* to = buffer->mutable_data();
#pragma GCC unroll 4
  for (const std::size_t row : rows) {
    std::memcpy(to, from + row * kWidth, kWidth);
    to += kWidth;
  }
  return buffer;
}

BufferPtr GatherValidity(const arrow::ArrayData& values, PickedRows rows) {
  if (values.GetNullCount() == 0) return nullptr;
  BufferPtr buffer = Unwrap(arrow::AllocateBitmap(std::ssize(rows)));
  const std::uint8_t* const from = values.buffers[0]->data();
  const std::int64_t offset = values.offset;
  std::uint8_t* to = buffer->mutable_data();
  for (std::size_t first = 0; first < rows.size(); first += 8) {
    unsigned bits = 0;
    for (std::size_t i = first; i < std::min(first + 8, rows.size()); ++i)
      bits |= (arrow::bit_util::GetBit(from, offset + rows[i]) ? 1U : 0U) << (i - first);
    *to++ = bits;
  }
  return buffer;
}

/// Empty if they are too many bytes.
arrow::BufferVector GatherStrings(const arrow::ArrayData& values, PickedRows rows) {
  // A copy of a fixed length is quicker than one of the right length.
  constexpr std::size_t kShortBytes = 32;
  const auto* const from_offsets = values.GetValues<std::int32_t>(1);
  const BufferPtr offsets = Unwrap(arrow::AllocateBuffer((rows.size() + 1) * sizeof(std::int32_t)));
  auto* const to_offsets = offsets->mutable_data_as<std::int32_t>();
  std::int64_t size = to_offsets[0] = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    size += from_offsets[rows[i] + 1] - from_offsets[rows[i]];
    to_offsets[i + 1] = static_cast<std::int32_t>(size);
  }
  if (size > INT32_MAX) return {};
  const BufferPtr bytes = Unwrap(arrow::AllocateBuffer(size + kShortBytes));
  if (size > 0) {
    const std::uint8_t* const from = values.buffers[2]->data();
    const std::size_t readable = from_offsets[values.length];
    std::uint8_t* const to = bytes->mutable_data();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t start = from_offsets[rows[i]];
      const std::size_t length = to_offsets[i + 1] - to_offsets[i];
      if (length <= kShortBytes && start + kShortBytes <= readable) {
        std::memcpy(to + to_offsets[i], from + start, kShortBytes);
      } else {
        std::memcpy(to + to_offsets[i], from + start, length);
      }
    }
  }
  return {nullptr, offsets, arrow::SliceBuffer(bytes, 0, size)};
}

arrow::BufferVector GatherValues(const arrow::ArrayData& values, PickedRows rows) {
  const arrow::Type::type type = values.type->id();
  if (arrow::is_binary_like(type)) return GatherStrings(values, rows);
  if (!arrow::is_primitive(type) && !arrow::is_decimal(type)) return {};
  switch (values.type->bit_width()) {
    case 32:
      return {nullptr, GatherNumbers<4>(values, rows)};
    case 64:
      return {nullptr, GatherNumbers<8>(values, rows)};
    case 128:
      return {nullptr, GatherNumbers<16>(values, rows)};
    default:
      return {};
  }
}

}  // namespace

ArrayPtr GatherFlat(const arrow::ArrayData& values, std::span<const std::int32_t> rows) {
  if (rows.empty()) return nullptr;
  arrow::BufferVector buffers = GatherValues(values, rows);
  if (buffers.empty()) return nullptr;
  buffers[0] = GatherValidity(values, rows);
  return arrow::MakeArray(
      arrow::ArrayData::Make(values.type, std::ssize(rows), std::move(buffers)));
}

}  // namespace fluvial
