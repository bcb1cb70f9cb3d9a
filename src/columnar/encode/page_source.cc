#include "columnar/encode/page_source.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/util/bit_util.h>

#include "base/numbers.h"

namespace fluvial {
namespace {

constexpr std::size_t kMaxPlainPageBytes = 1 << 20;
constexpr std::size_t kShortStringBytes = 32;

template <typename Given, typename Value>
void AppendNumbers(const std::uint8_t* given, std::size_t count, const std::uint32_t* levels,
                   PageBuffer& plain) {
  if (std::is_same_v<Given, Value> && levels == nullptr) {
    plain.Append({given, count * sizeof(Value)});
    return;
  }
  auto* const values = reinterpret_cast<Value*>(plain.Room(count * sizeof(Value)));
  std::size_t size = 0;
  bool loses_digits = false;
  for (std::size_t i = 0; i < count; ++i) {
    const auto number = LoadUnaligned<Given>(given + i * sizeof(Given));
    const bool is_present = levels == nullptr || levels[i] != 0;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a signed number.
    values[size] = static_cast<Value>(number);
    if constexpr (sizeof(Given) > sizeof(Value))
      loses_digits |= is_present && values[size] != number;
    size += is_present ? 1 : 0;
  }
  if (loses_digits)
    Fail(ErrorCode::kInvalidValue, "a decimal has more digits than its type allows");
  plain.Resize(plain.size() + size * sizeof(Value));
}

/// Returns how many rows fitted the page. `views` gets a string_view of each value.
std::size_t AppendStrings(const arrow::ArrayData& array, std::int64_t first, std::size_t count,
                          const std::uint32_t* levels, PageBuffer& plain, PageBuffer& views) {
  const std::span offsets(array.GetValues<std::int32_t>(1) + first, count + 1);
  const auto room = static_cast<std::int64_t>(kMaxPlainPageBytes - plain.size());
  count = std::ranges::lower_bound(offsets.first(count), offsets[0] + room) - offsets.begin();
  static constexpr std::uint8_t kNoBytes = 0;
  const bool has_bytes = array.buffers[2] && array.buffers[2]->size() > 0;
  const std::uint8_t* const bytes = has_bytes ? array.buffers[2]->data() : &kNoBytes;
  const std::size_t readable = offsets.back();
  std::uint8_t* const start =
      plain.Room(offsets[count] - offsets[0] + count * sizeof(std::int32_t));
  std::uint8_t* next = start;
  auto* const first_view =
      reinterpret_cast<std::string_view*>(views.Room(count * sizeof(std::string_view)));
  std::string_view* view = first_view;
  for (std::size_t i = 0; i < count; ++i) {
    if (levels != nullptr && levels[i] == 0) continue;
    const std::size_t offset = offsets[i];
    const std::uint32_t length = offsets[i + 1] - offset;
    std::memcpy(next, &length, sizeof length);
    next += sizeof length;
    if (length <= kShortStringBytes && offset + kShortStringBytes <= readable) {
      std::memcpy(next, bytes + offset, kShortStringBytes);
    } else {
      std::memcpy(next, bytes + offset, length);
    }
    *view++ = {reinterpret_cast<const char*>(next), length};
    next += length;
  }
  plain.Resize(plain.size() + (next - start));
  views.Resize(views.size() + (view - first_view) * sizeof(std::string_view));
  return count;
}

/// After `plain` has moved.
void PointInto(PageBytes plain, std::span<std::string_view> views) {
  const char* next = reinterpret_cast<const char*>(plain.data());
  for (std::string_view& view : views) {
    view = {next + sizeof(std::int32_t), view.size()};
    next = std::to_address(view.end());
  }
}

}  // namespace

template <typename Value>
PageSource<Value>::PageSource(const arrow::ChunkedArray& column, std::int64_t first_row)
    : column_(column), row_in_chunk_(first_row), rows_left_(column.length() - first_row) {}

template <typename Value>
PageRows<Value> PageSource<Value>::Next(std::size_t max_rows) {
  max_rows = std::min<std::size_t>(max_rows, rows_left_);
  plain_.Resize(0);
  strings_.Resize(0);
  levels_.clear();
  plain_.Room(max_rows * sizeof(Value));
  const std::size_t first_capacity = plain_.capacity();
  std::size_t count = 0;
  while (count < max_rows && plain_.size() < kMaxPlainPageBytes) {
    while (row_in_chunk_ >= column_.chunk(chunk_)->length())
      row_in_chunk_ -= column_.chunk(chunk_++)->length();
    const arrow::ArrayData& array = *column_.chunk(chunk_)->data();
    const std::size_t wanted =
        std::min<std::size_t>(max_rows - count, array.length - row_in_chunk_);
    const bool has_nulls = array.GetNullCount() > 0;
    if (has_nulls) {
      levels_.resize(count, 1);
      levels_.resize(count + wanted);
      const std::uint8_t* const bits = array.buffers[0]->data();
      for (std::int64_t bit = array.offset + row_in_chunk_;
           std::uint32_t& level : std::span(levels_).subspan(count))
        level = arrow::bit_util::GetBit(bits, bit++) ? 1 : 0;
    }
    const std::size_t taken = Take(array, wanted, has_nulls ? &levels_[count] : nullptr);
    count += taken;
    row_in_chunk_ += taken;
    if (taken < wanted) break;
  }
  rows_left_ -= count;

  PageRows<Value> page{.count = count, .plain = plain_.bytes()};
  const std::size_t size = (kIsString<Value> ? strings_ : plain_).size() / sizeof(Value);
  if constexpr (kIsString<Value>) {
    const std::span views(reinterpret_cast<Value*>(strings_.Room(0)) - size, size);
    if (plain_.capacity() != first_capacity) PointInto(page.plain, views);
    page.values = views;
  } else {
    page.values = {reinterpret_cast<const Value*>(page.plain.data()), size};
  }
  if (size < count) {
    levels_.resize(count, 1);
    page.levels = levels_;
  }
  return page;
}

template <typename Value>
std::size_t PageSource<Value>::Take(const arrow::ArrayData& array, std::size_t count,
                                    const std::uint32_t* levels) {
  if constexpr (kIsString<Value>) {
    return AppendStrings(array, row_in_chunk_, count, levels, plain_, strings_);
  } else {
    const std::size_t width = array.type->byte_width();
    auto* append = &AppendNumbers<Value, Value>;
    if constexpr (std::is_integral_v<Value>) {
      if (width == sizeof(std::int8_t)) append = &AppendNumbers<std::int8_t, Value>;
      if (width == sizeof(std::int16_t)) append = &AppendNumbers<std::int16_t, Value>;
      if (width == sizeof(Int128)) append = &AppendNumbers<Int128, Value>;
    }
    append(array.buffers[1]->data() + (array.offset + row_in_chunk_) * width, count, levels,
           plain_);
    return count;
  }
}

template class PageSource<std::int32_t>;
template class PageSource<std::int64_t>;
template class PageSource<float>;
template class PageSource<double>;
template class PageSource<std::string_view>;

}  // namespace fluvial
