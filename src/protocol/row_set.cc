#include "protocol/row_set.h"

#include <cstring>
#include <new>

#include <arrow/array.h>
#include <arrow/util/bit_util.h>
#include <roaring/roaring64.h>

namespace fluvial {

void RowSet::Free::operator()(roaring64_bitmap_s* bitmap) const { roaring64_bitmap_free(bitmap); }

RowSet::RowSet(roaring64_bitmap_s* bitmap) : rows_(bitmap) {
  if (!rows_) throw std::bad_alloc();
}

RowSet::RowSet() : RowSet(roaring64_bitmap_create()) {}

RowSet::RowSet(const RowSet& other) : RowSet(roaring64_bitmap_copy(other.rows_.get())) {}

std::optional<RowSet> RowSet::Parse(std::string_view bytes) {
  roaring64_bitmap_t* bitmap =
      roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  if (bitmap == nullptr) return std::nullopt;
  RowSet rows(bitmap);
  const char* reason = nullptr;
  if (!roaring64_bitmap_internal_validate(bitmap, &reason)) return std::nullopt;
  return rows;
}

std::string RowSet::Serialize() const {
  const RowSet compact(*this);
  roaring64_bitmap_run_optimize(compact.rows_.get());
  std::string bytes(roaring64_bitmap_portable_size_in_bytes(compact.rows_.get()), '\0');
  roaring64_bitmap_portable_serialize(compact.rows_.get(), bytes.data());
  return bytes;
}

bool RowSet::Add(std::int64_t row) { return roaring64_bitmap_add_checked(rows_.get(), row); }

void RowSet::Add(const RowSet& other) {
  roaring64_bitmap_or_inplace(rows_.get(), other.rows_.get());
}

void RowSet::Remove(const RowSet& other) {
  roaring64_bitmap_andnot_inplace(rows_.get(), other.rows_.get());
}

std::int64_t RowSet::size() const {
  return static_cast<std::int64_t>(roaring64_bitmap_get_cardinality(rows_.get()));
}

bool RowSet::empty() const { return roaring64_bitmap_is_empty(rows_.get()); }

bool RowSet::Contains(std::int64_t row) const {
  return roaring64_bitmap_contains(rows_.get(), row);
}

bool RowSet::ContainsAnyOf(std::int64_t first, std::int64_t count) const {
  return roaring64_bitmap_intersect_with_range(rows_.get(), first, first + count);
}

bool RowSet::FitsIn(std::int64_t rows) const {
  return empty() || std::cmp_less(roaring64_bitmap_maximum(rows_.get()), rows);
}

std::shared_ptr<arrow::BooleanArray> RowSet::Mask(std::int64_t first, std::int64_t count,
                                                  bool member) const {
  const BufferPtr bits = Unwrap(arrow::AllocateBitmap(count));
  std::memset(bits->mutable_data(), member ? 0 : 0xFF, bits->size());
  const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> each(
      roaring64_iterator_create(rows_.get()), roaring64_iterator_free);
  for (bool more = roaring64_iterator_move_equalorlarger(each.get(), first);
       more && std::cmp_less(roaring64_iterator_value(each.get()), first + count);
       more = roaring64_iterator_advance(each.get())) {
    const auto row = static_cast<std::int64_t>(roaring64_iterator_value(each.get()));
    arrow::bit_util::SetBitTo(bits->mutable_data(), row - first, member);
  }
  return std::make_shared<arrow::BooleanArray>(count, bits);
}

}  // namespace fluvial
