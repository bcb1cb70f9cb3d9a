#include "expr/lists.h"

#include <utility>

#include <arrow/array.h>
#include <arrow/util/bitmap_ops.h>

#include "expr/values.h"
#include "protocol/arrow_types.h"

namespace fluvial::expr {

ListParts SplitLists(const arrow::Array& lists) {
  const auto& typed = static_cast<const arrow::ListArray&>(lists);
  ListParts parts{.rows = lists.length()};
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> shown;
  for (std::int64_t row = 0; row < parts.rows; ++row) {
    const std::int32_t count = lists.IsNull(row) ? 0 : typed.value_length(row);
    for (std::int32_t i = 0; i < count; ++i) shown.push_back(typed.value_offset(row) + i);
    offsets.push_back(offsets.back() + count);
  }
  const std::int32_t count = offsets.back();
  ArrayPtr entries = typed.values();
  if (count == 0 || shown.back() - shown.front() + 1 == count) {
    entries = entries->Slice(count == 0 ? 0 : shown.front(), count);
  } else {
    const BufferPtr indices = arrow::Buffer::FromVector(std::move(shown));
    entries = Take(entries, std::make_shared<arrow::Int32Array>(count, indices));
  }
  parts.offsets = arrow::Buffer::FromVector(std::move(offsets));
  if (lists.null_count() != 0) {
    parts.validity = Unwrap(arrow::internal::CopyBitmap(
        arrow::default_memory_pool(), lists.null_bitmap_data(), lists.offset(), parts.rows));
  }
  parts.children = lists.type_id() == arrow::Type::MAP
                       ? static_cast<const arrow::StructArray&>(*entries).fields()
                       : std::vector{entries};
  return parts;
}

ArrayPtr JoinLists(const Type& type, const ListParts& parts) {
  const ArrowTypePtr arrow_type = ToArrowType(type);
  auto entries = parts.children[0]->data();
  if (type.kind == TypeKind::kMap) {
    entries = arrow::ArrayData::Make(arrow_type->field(0)->type(), entries->length, {nullptr},
                                     {entries, parts.children[1]->data()}, 0);
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(arrow_type, parts.rows, {parts.validity, parts.offsets}, {entries}));
}

std::int32_t ListOffset(std::int64_t entries) {
  if (!std::in_range<std::int32_t>(entries)) {
    Fail(ErrorCode::kLimitExceeded,
         "an expression makes more than 2^31 elements for one batch of rows. Make shorter arrays.");
  }
  return static_cast<std::int32_t>(entries);
}

}  // namespace fluvial::expr
