#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "columnar/page_bytes.h"

// `Value` is how Parquet stores a column: int32_t, int64_t, float, double or string_view.

namespace fluvial {

template <typename Value>
inline constexpr bool kIsString = std::is_same_v<Value, std::string_view>;

/// The first 8 bytes of a page's string, with zeros for those that it lacks.
inline std::uint64_t FirstWordOf(std::string_view text) {
  // Twice, since 64 bits cannot be shifted at once.
  const std::size_t half = 4 * std::min<std::size_t>(text.size(), 8);
  return LoadUnaligned<std::uint64_t>(std::to_address(text.begin())) &
         ~(UINT64_MAX << half << half);
}

/// The rows of one page.
template <typename Value>
struct PageRows {
  std::size_t count = 0;
  /// 1 for a value and 0 for a null. Empty if there is no null.
  std::span<const std::uint32_t> levels;
  /// Without the nulls. Strings lie in `plain`.
  std::span<const Value> values;
  /// The values in Parquet's plain encoding, with a page's slack.
  PageBytes plain;
};

/// Cuts a column that is not nested into pages, in memory that stays in the processor's cache.
template <typename Value>
class PageSource {
 public:
  explicit PageSource(const arrow::ChunkedArray& column, std::int64_t first_row = 0);

  bool done() const { return rows_left_ == 0; }

  /// Fewer rows at the end, and of long strings. They last until the next call. Throws
  /// kInvalidValue for a decimal that has too many digits for `Value`.
  PageRows<Value> Next(std::size_t max_rows);

 private:
  /// Returns how many rows it took, which are all unless the page is full.
  std::size_t Take(const arrow::ArrayData& array, std::size_t count, const std::uint32_t* levels);

  const arrow::ChunkedArray& column_;
  int chunk_ = 0;
  std::int64_t row_in_chunk_;
  std::int64_t rows_left_;
  std::vector<std::uint32_t> levels_;
  PageBuffer plain_;
  PageBuffer strings_;
};

}  // namespace fluvial
