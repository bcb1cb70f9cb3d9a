#include "ops/keys/number_sieve.h"

#include <span>

#include <arrow/array.h>

namespace fluvial {
namespace {

// The marks stay in the processor's cache, and at most an eighth of them are set.
constexpr int kSieveBits = 17;
constexpr std::int64_t kMaxSievedNumbers = (1 << kSieveBits) / 8;

std::size_t PlaceInSieve(std::int64_t number) {
  return static_cast<std::uint64_t>(number) * 0x9E37'79B9'7F4A'7C15 >> (64 - kSieveBits);
}

/// Returns false for another type. Whatever stands in the place of a null is visited too.
template <typename Visit>
bool VisitNumbers(const arrow::Array& array, const Visit& visit) {
  const arrow::ArrayData& data = *array.data();
  const arrow::Type::type type = array.type_id();
  if (type == arrow::Type::INT64 || type == arrow::Type::TIMESTAMP) {
    visit(std::span(data.GetValues<std::int64_t>(1), data.length));
  } else if (type == arrow::Type::INT32 || type == arrow::Type::DATE32) {
    visit(std::span(data.GetValues<std::int32_t>(1), data.length));
  } else {
    return false;
  }
  return true;
}

}  // namespace

NumberSieve::NumberSieve(const arrow::Array& numbers) {
  if (numbers.length() > kMaxSievedNumbers) return;
  VisitNumbers(numbers, [this](auto values) {
    marks_.resize(1 << kSieveBits);
    for (const std::int64_t value : values) marks_[PlaceInSieve(value)] = 1;
  });
}

std::optional<std::vector<std::int32_t>> NumberSieve::Passing(const arrow::Array& numbers) const {
  std::vector<std::int32_t> rows;
  const auto sieve = [&rows, marks = marks_.data()](auto values) {
    for (std::int32_t row = 0; row < std::ssize(values); ++row) {
      if (marks[PlaceInSieve(values[row])] != 0) [[unlikely]]
        rows.push_back(std::int32_t{row});
    }
  };
  return !marks_.empty() && VisitNumbers(numbers, sieve) ? std::optional(std::move(rows))
                                                         : std::nullopt;
}

}  // namespace fluvial
