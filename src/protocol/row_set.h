#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/arrow.h"

struct roaring64_bitmap_s;

namespace fluvial {

/// Some rows of one data file, by their position in it. Threads may share a const one.
class RowSet {
 public:
  RowSet();
  RowSet(const RowSet& other);
  RowSet(RowSet&&) noexcept = default;
  RowSet& operator=(const RowSet& other) { return *this = RowSet(other); }
  RowSet& operator=(RowSet&&) noexcept = default;
  ~RowSet() = default;

  /// From the portable format of 64-bit Roaring bitmaps. Absent if the bytes are not in it.
  static std::optional<RowSet> Parse(std::string_view bytes);
  std::string Serialize() const;

  /// Returns whether the row is new to the set.
  bool Add(std::int64_t row);
  void Add(const RowSet& other);
  void Remove(const RowSet& other);

  std::int64_t size() const;
  bool empty() const;
  bool Contains(std::int64_t row) const;
  bool ContainsAnyOf(std::int64_t first, std::int64_t count) const;
  /// Whether all are among the first `rows`.
  bool FitsIn(std::int64_t rows) const;

  /// For `count` rows from `first` on: `member` where the row is in the set, else the opposite.
  std::shared_ptr<arrow::BooleanArray> Mask(std::int64_t first, std::int64_t count,
                                            bool member) const;

 private:
  struct Free {
    void operator()(roaring64_bitmap_s* bitmap) const;
  };

  /// Takes over what an allocating call returned.
  explicit RowSet(roaring64_bitmap_s* bitmap);

  std::unique_ptr<roaring64_bitmap_s, Free> rows_;
};

}  // namespace fluvial
