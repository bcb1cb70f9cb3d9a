#include "columnar/dictionary_choice.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <parquet/properties.h>

namespace fluvial {
namespace {

// Pairs of neighbours, so that the runs of a sorted column count as repeats too.
constexpr std::int64_t kSampledPairs = 1024;
constexpr std::int64_t kMinRowsToSample = 16 * kSampledPairs;

std::string_view BytesAt(const arrow::Array& array, std::int64_t row) {
  if (arrow::is_binary_like(array.type_id()))
    return static_cast<const arrow::BinaryArray&>(array).GetView(row);
  const int width = array.type()->byte_width();
  return {array.data()->buffers[1]->data_as<char>() + (array.offset() + row) * width,
          static_cast<std::size_t>(width)};
}

}  // namespace

bool IsTooVariedForDictionary(const arrow::ChunkedArray& column) {
  const bool is_flat =
      arrow::is_binary_like(column.type()->id()) || column.type()->byte_width() > 0;
  if (!is_flat || column.length() < kMinRowsToSample) return false;
  const std::int64_t stride = column.length() / kSampledPairs;
  std::unordered_set<std::string_view> distinct;
  std::int64_t sampled = 0;
  std::int64_t bytes = 0;
  std::int64_t row = 0;
  for (const auto& chunk : column.chunks()) {
    for (; row < chunk->length(); row += stride) {
      for (std::int64_t i = row; i < std::min(row + 2, chunk->length()); ++i) {
        if (chunk->IsNull(i)) continue;
        bytes += std::ssize(*distinct.insert(BytesAt(*chunk, i)).first);
        ++sampled;
      }
    }
    row -= chunk->length();
  }
  // Drawing s values from n repeats about s^2 / 2n of them.
  const std::int64_t estimate = sampled * sampled / (2 * (sampled - std::ssize(distinct)) + 1);
  const std::int64_t value_bytes = bytes / std::max<std::int64_t>(sampled, 1);
  return estimate > column.length() - column.null_count() ||
         estimate * value_bytes > 2 * parquet::DEFAULT_DICTIONARY_PAGE_SIZE_LIMIT;
}

}  // namespace fluvial
