#include "formats/write/value_printer.h"

#include <cstring>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/calendar.h"
#include "base/numbers.h"
#include "base/text.h"
#include "formats/scalar_text.h"
#include "formats/write/variant_json.h"
#include "protocol/arrow_types.h"

namespace fluvial::formats {
namespace {

using Id = arrow::Type;

template <typename Value>
Value ValueAt(const arrow::Array& array, std::int64_t row) {
  Value value;
  const std::uint8_t* values = array.data()->buffers[1]->data();
  std::memcpy(&value, values + (array.offset() + row) * sizeof value, sizeof value);
  return value;
}

}  // namespace

ValuePrinter::ValuePrinter(const arrow::Field& field, ArrayPtr array)
    : name_(field.name()),
      array_(std::move(array)),
      id_(array_->type_id()),
      is_variant_(IsVariant(field)) {
  AppendJsonString(name_, json_key_);
  json_key_ += ':';
  const arrow::DataType& type = *array_->type();
  if (id_ == Id::STRUCT) {
    const auto& parent = static_cast<const arrow::StructArray&>(*array_);
    for (int i = 0; i < type.num_fields(); ++i) {
      children_.emplace_back(*type.field(i), parent.field(i));
    }
  } else if (id_ == Id::MAP) {
    const auto& map = static_cast<const arrow::MapArray&>(*array_);
    const auto& entries = static_cast<const arrow::StructArray&>(*map.values());
    children_.emplace_back(*map.map_type()->key_field(), entries.field(0));
    children_.emplace_back(*map.map_type()->item_field(), entries.field(1));
  } else if (id_ == Id::LIST) {
    children_.emplace_back(*type.field(0), static_cast<const arrow::ListArray&>(*array_).values());
  } else if (id_ == Id::STRING && !array_->ValidateFull().ok()) {
    Fail(ErrorCode::kCorruptData,
         "column {} holds text that is not UTF-8. Export to Parquet or Arrow to get its bytes.",
         Quoted(name_));
  }
}

ValuePrinter::ValuePrinter(const arrow::RecordBatch& batch)
    : ValuePrinter(arrow::Field("", arrow::struct_(batch.schema()->fields())),
                   Unwrap(batch.ToStructArray())) {}

bool ValuePrinter::IsNull(std::int64_t row) const { return array_->IsNull(row); }

std::string_view ValuePrinter::Bytes(std::int64_t row) const {
  return static_cast<const arrow::BinaryArray&>(*array_).GetView(row);
}

bool ValuePrinter::IsZoned() const {
  return !static_cast<const arrow::TimestampType&>(*array_->type()).timezone().empty();
}

std::pair<std::int64_t, std::int64_t> ValuePrinter::ChildRange(std::int64_t row) const {
  const auto& list = static_cast<const arrow::ListArray&>(*array_);
  return {list.value_offset(row), list.value_offset(row + 1)};
}

void ValuePrinter::AppendText(std::int64_t row, std::string& out) const {
  const arrow::Array& array = *array_;
  switch (id_) {
    case Id::BOOL:
      out += static_cast<const arrow::BooleanArray&>(array).Value(row) ? "true" : "false";
      return;
    case Id::INT8:
      return AppendInteger(ValueAt<std::int8_t>(array, row), out);
    case Id::INT16:
      return AppendInteger(ValueAt<std::int16_t>(array, row), out);
    case Id::INT32:
      return AppendInteger(ValueAt<std::int32_t>(array, row), out);
    case Id::INT64:
      return AppendInteger(ValueAt<std::int64_t>(array, row), out);
    case Id::FLOAT:
      return AppendFloat(ValueAt<float>(array, row), out);
    case Id::DOUBLE:
      return AppendFloat(ValueAt<double>(array, row), out);
    case Id::DECIMAL128:
      out += FormatDecimal(ValueAt<Int128>(array, row),
                           static_cast<const arrow::DecimalType&>(*array.type()).scale());
      return;
    case Id::STRING:
      out += Bytes(row);
      return;
    case Id::BINARY:
      return AppendBase64(Bytes(row), out);
    case Id::DATE32:
      out += FormatDate(ValueAt<std::int32_t>(array, row));
      return;
    case Id::TIMESTAMP:
      return AppendTimestamp(ValueAt<std::int64_t>(array, row), IsZoned(), 'T', out);
    case Id::STRUCT:
      if (is_variant_) {
        return AppendVariantAsJson(children_[0].Bytes(row), children_[1].Bytes(row), out);
      }
      return AppendJsonStruct(row, out);
    case Id::LIST:
      return AppendJsonList(row, out);
    case Id::MAP:
      return AppendJsonMap(row, out);
    default:
      Fail(ErrorCode::kBug, "cannot print the type {}. Please report it.",
           array.type()->ToString());
  }
}

void ValuePrinter::AppendJson(std::int64_t row, std::string& out) const {
  if (IsNull(row)) {
    out += "null";
    return;
  }
  switch (id_) {
    case Id::STRING:
      return AppendJsonString(Bytes(row), out);
    case Id::FLOAT:
      return AppendJsonFloat(ValueAt<float>(*array_, row), out);
    case Id::DOUBLE:
      return AppendJsonFloat(ValueAt<double>(*array_, row), out);
    case Id::BINARY:
    case Id::DATE32:
    case Id::TIMESTAMP:
      AppendText(row, out += '"');
      out += '"';
      return;
    default:
      return AppendText(row, out);
  }
}

void ValuePrinter::AppendJsonStruct(std::int64_t row, std::string& out) const {
  out += '{';
  for (const ValuePrinter& child : children_) {
    if (&child != children_.data()) out += ',';
    child.AppendJson(row, out += child.json_key_);
  }
  out += '}';
}

void ValuePrinter::AppendJsonList(std::int64_t row, std::string& out) const {
  const auto [begin, end] = ChildRange(row);
  out += '[';
  for (std::int64_t i = begin; i < end; ++i) {
    if (i > begin) out += ',';
    children_[0].AppendJson(i, out);
  }
  out += ']';
}

void ValuePrinter::AppendJsonMap(std::int64_t row, std::string& out) const {
  const auto [begin, end] = ChildRange(row);
  std::string key;
  out += '{';
  for (std::int64_t i = begin; i < end; ++i) {
    if (i > begin) out += ',';
    key.clear();
    children_[0].AppendText(i, key);
    AppendJsonString(key, out);
    children_[1].AppendJson(i, out += ':');
  }
  out += '}';
}

void ValuePrinter::AppendReadable(std::int64_t row, std::string& out) const {
  if (IsNull(row)) {
    out += "NULL";
  } else if (id_ == Id::STRING && Bytes(row) == "NULL") {
    out += "\"NULL\"";
  } else if (id_ == Id::BINARY) {
    AppendHex(Bytes(row), out += "0x");
  } else if (id_ == Id::TIMESTAMP) {
    AppendTimestamp(ValueAt<std::int64_t>(*array_, row), IsZoned(), ' ', out);
  } else if (arrow::is_nested(id_) && !is_variant_) {
    AppendReadableNested(row, out);
  } else {
    AppendText(row, out);
  }
}

void ValuePrinter::AppendReadableNested(std::int64_t row, std::string& out) const {
  out += id_ == Id::LIST ? '[' : '{';
  if (id_ == Id::STRUCT) {
    for (const ValuePrinter& child : children_) {
      if (&child != children_.data()) out += ", ";
      child.AppendReadable(row, out.append(child.name_).append(": "));
    }
  } else {
    const auto [begin, end] = ChildRange(row);
    for (std::int64_t i = begin; i < end; ++i) {
      if (i > begin) out += ", ";
      children_[0].AppendReadable(i, out);
      if (id_ == Id::MAP) children_[1].AppendReadable(i, out += ": ");
    }
  }
  out += id_ == Id::LIST ? ']' : '}';
}

}  // namespace fluvial::formats
