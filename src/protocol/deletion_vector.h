#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/arrow.h"
#include "protocol/actions.h"

struct roaring64_bitmap_s;

namespace fluvial {

/// The rows of one data file that are deleted, by their position in it.
class DeletionVector {
 public:
  /// Where a vector's bytes lie.
  struct Extent {
    std::string location;
    std::int64_t offset;
    std::int64_t size;
  };

  /// Absent for a vector that is inline in the log. All three throw kCorruptData.
  static std::optional<Extent> Locate(const DeletionVectorDescriptor& descriptor,
                                      std::string_view table);
  static DeletionVector FromInline(const DeletionVectorDescriptor& descriptor);
  static DeletionVector FromExtent(const DeletionVectorDescriptor& descriptor,
                                   std::string_view bytes);

  /// Whether every deleted row is among the first `rows`.
  bool FitsIn(std::int64_t rows) const;

  /// True for the rows that remain, of `count` from `first` on. A null pointer if all do.
  std::shared_ptr<arrow::BooleanArray> RemainingRows(std::int64_t first, std::int64_t count) const;

 private:
  DeletionVector(std::string_view bitmap, std::int64_t cardinality);

  std::shared_ptr<roaring64_bitmap_s> rows_;
};

}  // namespace fluvial
