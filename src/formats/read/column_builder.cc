#include "formats/read/column_builder.h"

#include <algorithm>
#include <unordered_set>

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include "base/text.h"
#include "formats/read/variant_from_json.h"
#include "formats/scalar_text.h"

namespace fluvial::formats {
namespace {

bool HasOffsets(TypeKind kind) {
  return kind == TypeKind::kString || kind == TypeKind::kBinary || kind == TypeKind::kArray ||
         kind == TypeKind::kMap;
}

/// The plan of either half of a variant.
const ColumnPlan& BytesPlan() {
  static const Field field{"", {TypeKind::kBinary}, false};
  static const ColumnPlan plan(field, {});
  return plan;
}

/// Runs `function`, and gives an Error from it the name of the column.
template <typename Function>
void InColumn(const ColumnPlan& plan, const Function& function) {
  try {
    function();
  } catch (const ValueError&) {
    throw;
  } catch (const Error& error) {
    throw ValueError(error, plan.path);
  }
}

/// JSON without the white space between its tokens.
std::string Compact(std::string_view json) {
  std::string compact;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\') compact += json[i++];
    if (in_string || static_cast<unsigned char>(json[i]) > ' ') compact += json[i];
  }
  return compact;
}

BufferPtr PackBits(const arrow::BufferBuilder& bytes) {
  BufferPtr bits = Unwrap(arrow::AllocateEmptyBitmap(bytes.length()));
  for (std::int64_t i = 0; i < bytes.length(); ++i) {
    arrow::bit_util::SetBitTo(bits->mutable_data(), i, bytes.data()[i] != 0);
  }
  return bits;
}

}  // namespace

ColumnBuilder::ColumnBuilder(const ColumnPlan& plan, std::span<const std::string> null_values)
    : plan_(&plan),
      kind_(plan.field->type.kind),
      null_values_(null_values),
      reader_(plan),
      spelled_key_(plan.field->name),
      checks_for_codes_(
          plan.field->type.is_numeric() &&
          (plan.origin == TypeOrigin::kTable || plan.origin == TypeOrigin::kColumnarFile)) {
  children_.reserve(plan.children.size());
  for (const ColumnPlan& child : plan.children) children_.emplace_back(child, null_values);
  while (kind_ == TypeKind::kVariant && children_.size() < 2) {
    children_.emplace_back(BytesPlan(), null_values);
  }
  if (HasOffsets(kind_)) AppendOffset(0);
}

void ColumnBuilder::Reserve(std::int64_t values) {
  const int width = HasOffsets(kind_) ? 4 : plan_->arrow_type->byte_width();
  Check(values_.Reserve(values * std::max(width, 1)));
}

// No block of text is large enough to overflow an offset.
void ColumnBuilder::AppendOffset(std::int64_t offset) {
  const auto narrow = static_cast<std::int32_t>(offset);
  Check(values_.Append(&narrow, sizeof narrow));
}

void ColumnBuilder::AppendBytes(std::string_view bytes) {
  if (!bytes.empty()) Check(bytes_.Append(bytes));
  AppendOffset(bytes_.length());
  EndValue();
}

void ColumnBuilder::AppendNull() {
  if (!plan_->field->nullable) {
    throw ValueError(Error(ErrorCode::kConstraintViolated,
                           "there is no value, but the column is NOT NULL. Fill one in."),
                     plan_->path);
  }
  AppendPlaceholder();
}

/// A null, or under a null struct a zero where the field does not allow nulls.
void ColumnBuilder::AppendPlaceholder() {
  if (plan_->field->nullable) null_rows_.push_back(length_);
  if (HasOffsets(kind_)) {
    AppendOffset(children_.empty() ? bytes_.length() : children_[0].length_);
  } else if (children_.empty()) {
    Check(values_.Advance(std::max(plan_->arrow_type->byte_width(), 1)));
  } else {
    for (ColumnBuilder& child : children_) child.AppendPlaceholder();
  }
  EndValue();
}

template <typename Stored, typename Value>
bool ColumnBuilder::AppendIfPresent(const std::optional<Value>& value) {
  if (!value) return false;
  const auto stored = static_cast<Stored>(*value);
  Check(values_.Append(&stored, sizeof stored));
  EndValue();
  return true;
}

bool ColumnBuilder::TryAppendScalar(std::string_view text, DecimalMark mark) {
  switch (kind_) {
    case TypeKind::kBoolean:
      return AppendIfPresent<std::uint8_t>(ReadAnyBoolean(text));
    case TypeKind::kByte:
      return AppendIfPresent<std::int8_t>(reader_.Integer(text, mark, INT8_MAX));
    case TypeKind::kShort:
      return AppendIfPresent<std::int16_t>(reader_.Integer(text, mark, INT16_MAX));
    case TypeKind::kInteger:
      return AppendIfPresent<std::int32_t>(reader_.Integer(text, mark, INT32_MAX));
    case TypeKind::kLong:
      return AppendIfPresent<std::int64_t>(reader_.Integer(text, mark, INT64_MAX));
    case TypeKind::kFloat:
      return AppendIfPresent<float>(reader_.Floating<float>(text, mark));
    case TypeKind::kDouble:
      return AppendIfPresent<double>(reader_.Floating<double>(text, mark));
    case TypeKind::kDecimal:
      return AppendIfPresent<Int128>(reader_.Decimal(text, mark));
    case TypeKind::kDate:
      return AppendIfPresent<std::int32_t>(reader_.Date(text));
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
      return AppendIfPresent<std::int64_t>(reader_.Timestamp(text));
    case TypeKind::kBinary: {
      const auto bytes = ParseBase64(text);
      if (bytes) AppendBytes(*bytes);
      return bytes.has_value();
    }
    default:
      return false;
  }
}

void ColumnBuilder::AppendScalar(std::string_view text, DecimalMark mark) {
  InColumn(*plan_, [&] {
    if (TryAppendScalar(text, mark)) return;
    // Where there is no NaN, it is how pandas and MATLAB write a missing value.
    if (!IsNullMarker(text) && !EqualsIgnoringCase(text, "NaN")) reader_.FailUnreadable(text);
    if (null_marker_.empty()) null_marker_ = text;
    AppendNull();
  });
}

void ColumnBuilder::AppendText(std::string_view text) {
  if (kind_ == TypeKind::kString) return AppendBytes(text);
  text = TrimValue(text);
  if (text.empty() && kind_ != TypeKind::kBinary) return AppendNull();
  const bool is_json = kind_ == TypeKind::kVariant ||
                       (!children_.empty() && (text.starts_with('{') || text.starts_with('[')));
  if (is_json) return AppendEmbeddedJson(text);
  if (checks_for_codes_) InColumn(*plan_, [&] { may_have_codes_ |= reader_.CheckForCode(text); });
  AppendScalar(text, plan_->spelling.mark);
}

void ColumnBuilder::AppendEmbeddedJson(std::string_view text) {
  InColumn(*plan_, [&] {
    JsonCursor json(text);
    // A CSV file has its own way to write null, so here the word is the variant's null.
    kind_ == TypeKind::kVariant ? AppendVariant(json) : AppendJson(json);
    if (!json.AtEnd()) json.FailExpecting("the end of the value");
  });
}

void ColumnBuilder::AppendJson(JsonCursor& json) {
  const JsonKind kind = json.Peek();
  if (kind == JsonKind::kNull && (kind_ != TypeKind::kVariant || plan_->field->nullable)) {
    AppendNull();
    json.ReadRaw();
  } else if (kind_ == TypeKind::kVariant) {
    AppendVariant(json);
  } else if (kind == JsonKind::kObject && kind_ == TypeKind::kStruct) {
    AppendJsonObject(json);
  } else if (kind == JsonKind::kObject && kind_ == TypeKind::kMap) {
    AppendJsonEntries(json);
  } else if (kind == JsonKind::kArray && kind_ == TypeKind::kArray) {
    json.ReadArray([&] { children_[0].AppendJson(json); });
    AppendOffset(children_[0].length_);
    EndValue();
  } else {
    AppendJsonScalar(json, kind);
  }
}

void ColumnBuilder::AppendJsonScalar(JsonCursor& json, JsonKind kind) {
  const std::size_t start = json.position();
  const std::string_view text = kind == JsonKind::kString ? json.ReadString() : json.ReadRaw();
  try {
    if (std::ranges::contains(null_values_, text)) {
      AppendNull();
    } else if (kind == JsonKind::kString) {
      AppendText(text);
    } else if (kind_ == TypeKind::kString) {
      AppendBytes(Compact(text));
    } else if (kind_ == TypeKind::kBinary) {
      InColumn(*plan_, [&] { reader_.FailUnreadable(text); });
    } else {
      AppendScalar(text, DecimalMark::kPoint);
    }
  } catch (const Error&) {
    json.Rewind(start);
    throw;
  }
}

ColumnBuilder& ColumnBuilder::ChildFor(std::string_view key, std::size_t& expected) {
  if (expected >= children_.size() || children_[expected].spelled_key_ != key) {
    const auto index = plan_->names.Find(key);
    if (!index) {
      throw ValueError(Error(ErrorCode::kSchemaMismatch,
                             std::format("there is no field {}. Remove it.", Quoted(key))),
                       plan_->path);
    }
    expected = *index;
    children_[expected].spelled_key_ = key;
  }
  return children_[expected++];
}

void ColumnBuilder::AppendJsonObject(JsonCursor& json) {
  std::size_t expected = 0;
  json.ReadObject([&](std::string_view key) {
    ColumnBuilder& child = ChildFor(key, expected);
    if (child.length_ > length_) {
      Fail(ErrorCode::kInvalidInput,
           "an object has the key {} twice; letter case does not tell columns apart. Rename one.",
           Quoted(key));
    }
    child.AppendJson(json);
  });
  for (ColumnBuilder& child : children_) {
    if (child.length_ == length_) child.AppendNull();
  }
  EndValue();
}

void ColumnBuilder::AppendJsonEntries(JsonCursor& json) {
  std::unordered_set<std::string> keys;
  json.ReadObject([&](std::string_view key) {
    if (!keys.emplace(key).second) {
      Fail(ErrorCode::kInvalidInput, "a map has the key {} twice. Remove one.", Quoted(key));
    }
    children_[0].AppendText(key);
    children_[1].AppendJson(json);
  });
  AppendOffset(children_[0].length_);
  EndValue();
}

void ColumnBuilder::AppendVariant(JsonCursor& json) {
  const EncodedVariant variant = ReadVariant(json);
  children_[0].AppendBytes(variant.metadata);
  children_[1].AppendBytes(variant.value);
  EndValue();
}

std::shared_ptr<arrow::ArrayData> ColumnBuilder::Finish(ValueNotes& notes) {
  if (!null_marker_.empty()) notes[Quoted(null_marker_) + " as null"].insert(plan_->path);
  if (may_have_codes_) notes["what may be codes, like 01 or +44, as numbers"].insert(plan_->path);
  const ArrowTypePtr& type = plan_->arrow_type;
  if (kind_ == TypeKind::kVoid) return arrow::ArrayData::Make(type, length_, {nullptr}, length_);

  arrow::BufferVector buffers(1);
  if (!null_rows_.empty()) {
    buffers[0] = Unwrap(arrow::AllocateEmptyBitmap(length_));
    arrow::bit_util::SetBitsTo(buffers[0]->mutable_data(), 0, length_, true);
    for (const std::int64_t row : null_rows_)
      arrow::bit_util::ClearBit(buffers[0]->mutable_data(), row);
  }
  if (kind_ == TypeKind::kBoolean) {
    buffers.push_back(PackBits(values_));
  } else if (kind_ != TypeKind::kStruct && kind_ != TypeKind::kVariant) {
    buffers.push_back(Unwrap(values_.Finish()));
  }
  if (kind_ == TypeKind::kString || kind_ == TypeKind::kBinary) {
    buffers.push_back(Unwrap(bytes_.Finish()));
  }
  arrow::ArrayDataVector children;
  for (ColumnBuilder& child : children_) children.push_back(child.Finish(notes));
  if (kind_ == TypeKind::kMap) {
    children = {arrow::ArrayData::Make(type->field(0)->type(), children[0]->length, {nullptr},
                                       children, 0)};
  }
  return arrow::ArrayData::Make(type, length_, std::move(buffers), std::move(children),
                                std::ssize(null_rows_));
}

}  // namespace fluvial::formats
