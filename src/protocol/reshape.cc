#include "protocol/reshape.h"

#include <limits>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/api.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>

#include "base/calendar.h"
#include "base/text.h"

namespace fluvial {
namespace {

BufferPtr ValidityFromZero(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  if (array.offset() == 0) return array.null_bitmap();
  return Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), array.null_bitmap_data(),
                                            array.offset(), array.length()));
}

ArrayPtr Cast(const arrow::Array& input, const ArrowTypePtr& type, const std::string& path) {
  auto result = arrow::compute::Cast(input, type);
  if (result.status().IsInvalid() || result.status().IsNotImplemented()) {
    Fail(ErrorCode::kInvalidValue,
         "a value of column {} does not fit the type {}: {}. Correct it, or use a wider type.",
         Quoted(path), type->ToString(), result.status().message());
  }
  return Unwrap(std::move(result));
}

ArrayPtr Retyped(const arrow::Array& input, const ArrowTypePtr& type) {
  auto data = input.data()->Copy();
  data->type = type;
  return arrow::MakeArray(data);
}

/// Arrow's own cast rounds toward 1970, which would move an earlier time forward.
ArrayPtr DividedDown(const arrow::Array& input, std::int64_t divisor, const ArrowTypePtr& type) {
  const auto* values = input.data()->GetValues<std::int64_t>(1);
  const BufferPtr buffer = Unwrap(arrow::AllocateBuffer(input.length() * 8));
  for (std::int64_t i = 0; i < input.length(); ++i) {
    buffer->mutable_data_as<std::int64_t>()[i] = FloorDivide(values[i], divisor);
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, input.length(), {ValidityFromZero(input), buffer}));
}

ArrayPtr ConvertTimestamp(const arrow::Array& input, const Reshape& reshape) {
  const auto& type = static_cast<const arrow::TimestampType&>(*input.type());
  if (type.unit() == arrow::TimeUnit::NANO) {
    return DividedDown(input, 1000, reshape.type);
  }
  // A zone only labels an Arrow timestamp: the ticks are UTC already.
  const ArrowTypePtr micros = arrow::timestamp(arrow::TimeUnit::MICRO, type.timezone());
  return Retyped(*Cast(input, micros, reshape.path), reshape.type);
}

ArrayPtr ConvertValues(const ArrayPtr& input, const Reshape& reshape) {
  const arrow::Type::type from = input->type_id();
  const arrow::Type::type to = reshape.type->id();
  if (input->type()->Equals(*reshape.type)) return input;
  if (from == arrow::Type::TIMESTAMP && to == from) return ConvertTimestamp(*input, reshape);
  if (from == arrow::Type::DATE64) {
    const ArrayPtr days = DividedDown(*input, 86'400'000, arrow::int64());
    return ConvertValues(Retyped(*Cast(*days, arrow::int32(), reshape.path), arrow::date32()),
                         reshape);
  }
  if (arrow::is_integer(from) && to == arrow::Type::DECIMAL128) {
    // Arrow refuses by type unless the precision holds every integer; we go by the values.
    return Cast(*Cast(*input, arrow::decimal128(20, 0), reshape.path), reshape.type, reshape.path);
  }
  return Cast(*input, reshape.type, reshape.path);
}

ArrayPtr ReshapeChild(const Reshape& reshape, const arrow::ArrayVector& inputs,
                      std::int64_t length) {
  if (!reshape.source) return Unwrap(arrow::MakeArrayOfNull(reshape.type, length));
  return ApplyReshape(reshape, inputs.at(*reshape.source));
}

ArrayPtr ReshapeStruct(const arrow::Array& input, const ArrowTypePtr& type,
                       std::span<const Reshape> fields) {
  const arrow::ArrayVector& inputs = static_cast<const arrow::StructArray&>(input).fields();
  std::vector<ArrayPtr> children;
  children.reserve(fields.size());
  for (const Reshape& field : fields)
    children.push_back(ReshapeChild(field, inputs, input.length()));
  return StructLike(input, type, children);
}

/// Takes only the elements that the rows refer to, so that a slice costs what it holds.
template <typename ListArray>
ArrayPtr ReshapeList(const arrow::Array& input, const Reshape& reshape) {
  const auto& list = static_cast<const ListArray&>(input);
  const ArrayPtr elements = Unwrap(list.Flatten());
  if (elements->length() > std::numeric_limits<std::int32_t>::max()) {
    Fail(ErrorCode::kLimitExceeded,
         "column {} has over 2^31 elements in one batch. Use smaller batches.",
         Quoted(reshape.path));
  }
  const BufferPtr offsets = Unwrap(arrow::AllocateBuffer((list.length() + 1) * 4));
  auto* offset = offsets->mutable_data_as<std::int32_t>();
  offset[0] = 0;
  for (std::int64_t i = 0; i < list.length(); ++i) {
    offset[i + 1] =
        offset[i] + (list.IsValid(i) ? static_cast<std::int32_t>(list.value_length(i)) : 0);
  }
  const ArrayPtr child =
      reshape.type->id() == arrow::Type::MAP
          ? ReshapeStruct(*elements, reshape.type->field(0)->type(), reshape.children)
          : ApplyReshape(reshape.children[0], elements);
  return arrow::MakeArray(arrow::ArrayData::Make(reshape.type, list.length(),
                                                 {ValidityFromZero(list), offsets}, {child->data()},
                                                 list.null_count()));
}

ArrayPtr ReshapeRuns(const arrow::Array& input, const Reshape& reshape) {
  auto runs = input.data()->Copy();
  if (auto& values = runs->child_data[1]; arrow::is_binary_view_like(values->type->id())) {
    values = ApplyReshape(reshape, arrow::MakeArray(values))->data();  // Arrow cannot repeat views.
    runs->type = arrow::run_end_encoded(runs->child_data[0]->type, values->type);
  }
  return ApplyReshape(reshape, Unwrap(arrow::compute::RunEndDecode(runs), ErrorCode::kInvalidValue,
                                      "cannot decode the runs of column " + Quoted(reshape.path))
                                   .make_array());
}

ArrayPtr ReshapeDictionary(const arrow::DictionaryArray& input, const Reshape& reshape) {
  // Arrow cannot take rows from views, so those are converted first.
  const bool views = arrow::is_binary_view_like(input.dictionary()->type_id());
  const ArrayPtr words = views ? ApplyReshape(reshape, input.dictionary()) : input.dictionary();
  return ApplyReshape(
      reshape, Unwrap(arrow::compute::Take(*words, *input.indices()), ErrorCode::kInvalidValue,
                      "cannot decode the dictionary of column " + Quoted(reshape.path)));
}

}  // namespace

ArrayPtr ApplyReshape(const Reshape& reshape, const ArrayPtr& input) {
  using Id = arrow::Type;
  if (reshape.type->id() == Id::NA) return std::make_shared<arrow::NullArray>(input->length());
  switch (input->type_id()) {
    case Id::NA:
      return Unwrap(arrow::MakeArrayOfNull(reshape.type, input->length()));
    case Id::EXTENSION:
      return ApplyReshape(reshape, static_cast<const arrow::ExtensionArray&>(*input).storage());
    case Id::DICTIONARY:
      return ReshapeDictionary(static_cast<const arrow::DictionaryArray&>(*input), reshape);
    case Id::RUN_END_ENCODED:
      return ReshapeRuns(*input, reshape);
    case Id::STRUCT:
      return ReshapeStruct(*input, reshape.type, reshape.children);
    case Id::LIST:
    case Id::MAP:
      return ReshapeList<arrow::ListArray>(*input, reshape);
    case Id::LARGE_LIST:
      return ReshapeList<arrow::LargeListArray>(*input, reshape);
    case Id::FIXED_SIZE_LIST:
      return ReshapeList<arrow::FixedSizeListArray>(*input, reshape);
    case Id::LIST_VIEW:
      return ReshapeList<arrow::ListViewArray>(*input, reshape);
    case Id::LARGE_LIST_VIEW:
      return ReshapeList<arrow::LargeListViewArray>(*input, reshape);
    default:
      return ConvertValues(input, reshape);
  }
}

std::vector<ArrayPtr> ApplyReshape(std::span<const Reshape> columns,
                                   const arrow::RecordBatch& input) {
  std::vector<ArrayPtr> arrays;
  arrays.reserve(columns.size());
  const arrow::ArrayVector& inputs = input.columns();
  for (const Reshape& column : columns)
    arrays.push_back(ReshapeChild(column, inputs, input.num_rows()));
  return arrays;
}

ArrayPtr StructLike(const arrow::Array& validity_of, const ArrowTypePtr& type,
                    const std::vector<ArrayPtr>& children) {
  return std::make_shared<arrow::StructArray>(type, validity_of.length(), children,
                                              ValidityFromZero(validity_of),
                                              validity_of.null_count());
}

}  // namespace fluvial
