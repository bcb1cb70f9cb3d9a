#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/arrow.h"

namespace fluvial {

/// Passes over most numbers that are not among some few, several times faster than a hash table.
class NumberSieve {
 public:
  /// It passes all unless they are few, and are integers, dates or times of 32 or 64 bits.
  explicit NumberSieve(const arrow::Array& numbers);

  /// The rows of an array of the same type that may hold one of them. Absent means all.
  std::optional<std::vector<std::int32_t>> Passing(const arrow::Array& numbers) const;

 private:
  std::vector<std::uint8_t> marks_;
};

}  // namespace fluvial
