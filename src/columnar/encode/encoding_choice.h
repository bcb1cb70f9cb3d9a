#pragma once

#include <cstdint>

#include <arrow/type_fwd.h>

#include "columnar/encode/page_compressor.h"

// Building a dictionary only to drop it costs a good part of a write, so samples decide first.

namespace fluvial {

/// Whether the column has so many distinct values that a dictionary would overflow, save nothing,
/// or have far more than `max_size` of them.
bool IsTooVariedForDictionary(const arrow::ChunkedArray& column, std::int64_t max_size = INT32_MAX);

struct EncodingChoice {
  /// The most values with which a dictionary is still the smallest encoding. 0 is for none.
  std::size_t max_dictionary_size = 0;
  /// For the integers outside it, which are otherwise plain. Strings never get deltas: many
  /// versions of Spark misread those (SPARK-52240).
  bool uses_deltas = false;
};

/// `Value` is as for PageSource.
template <typename Value>
EncodingChoice ChooseEncoding(const arrow::ChunkedArray& column, PageCompressor& compressor,
                              bool allows_deltas);

}  // namespace fluvial
