#pragma once

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "expr/values.h"

namespace fluvial::expr {

/// The constants of an IN list. They are sorted, so that it answers for a range of values too.
/// `T` is the representation of their type.
class ValueSet {
 public:
  ValueSet(const Type& type, std::vector<ArrayPtr> arrays) : arrays_(std::move(arrays)) {
    WithRepresentation(type, [&]<typename T>() {
      auto& values = sorted_.emplace<std::vector<T>>();
      for (const ArrayPtr& array : arrays_) {
        const Reader reader(*array);
        for (std::int64_t row = 0; row < RowCount({&array, 1}); ++row) {
          has_null_ |= reader.is_null(row);
          if (!reader.is_null(row)) values.push_back(reader.Get<T>(row));
        }
      }
      std::ranges::sort(values, kSortsBefore);
    });
  }

  bool has_null() const { return has_null_; }

  template <typename T>
  bool Contains(T value) const {
    return std::ranges::binary_search(std::get<std::vector<T>>(sorted_), value, kSortsBefore);
  }

  /// An absent end is open.
  template <typename T>
  bool HasValueBetween(const std::optional<T>& low, const std::optional<T>& high) const {
    const auto& values = std::get<std::vector<T>>(sorted_);
    const auto first = low ? std::ranges::lower_bound(values, *low, kSortsBefore) : values.begin();
    return first != values.end() && !(high && kSortsBefore(*high, *first));
  }

 private:
  std::vector<ArrayPtr> arrays_;  // They own the bytes of strings.
  std::variant<std::vector<std::int64_t>, std::vector<double>, std::vector<Int128>,
               std::vector<std::string_view>>
      sorted_;
  bool has_null_ = false;
};

}  // namespace fluvial::expr
