#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "columnar/encode/encoded_chunk.h"
#include "columnar/encode/page_source.h"
#include "columnar/parquet_fields.h"

namespace fluvial {

/// The statistics of a column chunk, and of each of its pages.
template <typename Value>
class ChunkBounds {
 public:
  /// `values` may leave out a page's repeats, unless they are floats.
  void AddPage(std::span<const Value> values, std::size_t null_count) {
    pages_.push_back({RangeOf(values), static_cast<std::int64_t>(null_count)});
  }

  void StoreIn(EncodedChunk& chunk) const {
    std::optional<Range> all;
    std::int64_t null_count = 0;
    for (const Page& page : pages_) {
      null_count += page.null_count;
      if (!page.range) continue;
      all = all ? Range{std::min(all->min, page.range->min), std::max(all->max, page.range->max)}
                : *page.range;
    }
    ThriftValue statistics = ThriftValue::Struct();
    statistics.Set(statistics_field::kNullCount, ThriftValue::I64(null_count));
    if (all && IsShort(*all)) {
      statistics.Set(statistics_field::kMax, Stored(all->max));
      statistics.Set(statistics_field::kMin, Stored(all->min));
      statistics.Set(statistics_field::kMaxIsExact, ThriftValue::Flag(true));
      statistics.Set(statistics_field::kMinIsExact, ThriftValue::Flag(true));
      // Old readers know only these, in which strings are ordered by signed bytes.
      if (!kIsString<Value>) {
        statistics.Set(statistics_field::kOldMax, Stored(all->max));
        statistics.Set(statistics_field::kOldMin, Stored(all->min));
      }
    }
    chunk.metadata.Set(column_field::kStatistics, std::move(statistics));
    chunk.column_index = ColumnIndex();
    chunk.nan_count = nan_count_;
  }

 private:
  /// Longer bounds are left out, as by Arrow.
  static constexpr std::size_t kMaxBoundBytes = 4096;

  using Owned = std::conditional_t<kIsString<Value>, std::string, Value>;

  struct Range {
    Owned min;
    Owned max;
  };

  struct Page {
    std::optional<Range> range;
    std::int64_t null_count;
  };

  std::optional<Range> RangeOf(std::span<const Value> values)
    requires std::is_integral_v<Value>
  {
    if (values.empty()) return std::nullopt;
    const auto [min, max] = Extremes(values, values[0], values[0]);
    return Range{min, max};
  }

  std::optional<Range> RangeOf(std::span<const Value> values)
    requires std::is_floating_point_v<Value>
  {
    nan_count_ += std::ranges::count_if(values, [](Value value) { return std::isnan(value); });
    constexpr Value kInfinity = std::numeric_limits<Value>::infinity();
    const auto [min, max] = Extremes(values, kInfinity, -kInfinity);
    if (min > max) return std::nullopt;
    // The format asks for both zeros, since they compare as equal.
    return Range{min == 0 ? -Value{0} : min, max == 0 ? Value{0} : max};
  }

  std::optional<Range> RangeOf(std::span<const Value> values)
    requires kIsString<Value>
  {
    if (values.empty()) return std::nullopt;
    const auto rank = [](Value value) { return std::byteswap(FirstWordOf(value)); };
    Value min = values[0];
    Value max = min;
    std::uint64_t min_rank = rank(min);
    std::uint64_t max_rank = min_rank;
    for (const Value value : values) {
      const std::uint64_t own = rank(value);
      if (own <= min_rank && value < min) std::tie(min, min_rank) = std::pair(value, own);
      if (own >= max_rank && value > max) std::tie(max, max_rank) = std::pair(value, own);
    }
    return Range{Owned(min.substr(0, kMaxBoundBytes + 1)),
                 Owned(max.substr(0, kMaxBoundBytes + 1))};
  }

  /// A NaN changes neither.
  static std::pair<Value, Value> Extremes(std::span<const Value> values, Value min, Value max) {
    // Two at a time, so that each comparison need not wait for the one before.
    Value other_min = min;
    Value other_max = max;
    for (std::size_t i = 0, j = values.size(); i < j; ++i) {
      const Value value = values[i];
      const Value other = values[--j];
      min = value < min ? value : min;
      max = value > max ? value : max;
      other_min = other < other_min ? other : other_min;
      other_max = other > other_max ? other : other_max;
    }
    return {std::min(min, other_min), std::max(max, other_max)};
  }

  static bool IsShort([[maybe_unused]] const Range& range) {
    if constexpr (kIsString<Value>)
      return std::max(range.min.size(), range.max.size()) <= kMaxBoundBytes;
    return true;
  }

  static ThriftValue Stored(const Owned& bound) {
    if constexpr (kIsString<Value>) {
      return ThriftValue::Binary(bound);
    } else {
      return ThriftValue::Binary({reinterpret_cast<const char*>(&bound), sizeof bound});
    }
  }

  std::optional<std::string> ColumnIndex() const {
    if (nan_count_ > 0) return std::nullopt;
    std::vector<ThriftValue> null_pages;
    std::vector<ThriftValue> mins;
    std::vector<ThriftValue> maxes;
    std::vector<ThriftValue> null_counts;
    bool ascends = true;
    bool descends = true;
    const Range* before = nullptr;
    for (const auto& [range, null_count] : pages_) {
      if (range && !IsShort(*range)) return std::nullopt;
      null_pages.push_back(ThriftValue::Flag(!range));
      mins.push_back(range ? Stored(range->min) : ThriftValue::Binary({}));
      maxes.push_back(range ? Stored(range->max) : ThriftValue::Binary({}));
      null_counts.push_back(ThriftValue::I64(null_count));
      if (!range) continue;
      if (before != nullptr) {
        ascends &= before->min <= range->min && before->max <= range->max;
        descends &= before->min >= range->min && before->max >= range->max;
      }
      before = &*range;
    }
    const int order = before == nullptr ? bounds_order::kNone
                      : ascends         ? bounds_order::kAscending
                      : descends        ? bounds_order::kDescending
                                        : bounds_order::kNone;
    return ThriftValue::Struct()
        .With(column_index_field::kNullPages, ThriftValue::List(std::move(null_pages)))
        .With(column_index_field::kMins, ThriftValue::List(std::move(mins)))
        .With(column_index_field::kMaxes, ThriftValue::List(std::move(maxes)))
        .With(column_index_field::kOrder, ThriftValue::I32(order))
        .With(column_index_field::kNullCounts, ThriftValue::List(std::move(null_counts)))
        .Serialize();
  }

  std::vector<Page> pages_;
  std::int64_t nan_count_ = 0;
};

}  // namespace fluvial
