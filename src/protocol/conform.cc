#include "protocol/conform.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include <arrow/array.h>
#include <arrow/compute/api.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>

#include "base/numbers.h"
#include "base/text.h"
#include "protocol/arrow_types.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

bool LooksLikeVariant(const Type& type) {
  return type.kind == TypeKind::kStruct && type.children.size() == 2 && type.Find("metadata") &&
         type.Find("value") && type.children[0].type.kind == TypeKind::kBinary &&
         type.children[1].type.kind == TypeKind::kBinary;
}

Reshape Plan(const Type& input, const arrow::DataType& encoded, const Type& table,
             const std::string& path);

std::vector<Reshape> PlanFields(const Type& input, const arrow::FieldVector& encoded,
                                const Type& table, const std::string& prefix) {
  std::vector<Reshape> plans;
  std::unordered_map<std::string, std::size_t> position_by_name;
  for (const Field& field : table.children) {
    position_by_name.emplace(FoldCase(field.name), plans.size());
    plans.push_back({.type = ToArrowType(field.type), .path = prefix + field.name});
  }
  for (int source = 0; source < std::ssize(input.children); ++source) {
    const Field& field = input.children[source];
    const auto found = position_by_name.find(FoldCase(field.name));
    if (found == position_by_name.end()) {
      Fail(ErrorCode::kSchemaMismatch,
           "the table has no column {}. Remove it from the rows, or add it to the table with "
           "--merge-schema.",
           Quoted(prefix + field.name));
    }
    Reshape& plan = plans[found->second];
    if (plan.source) {
      Fail(ErrorCode::kSchemaMismatch,
           "the rows have the column {} twice (letter case does not count). Rename one.",
           Quoted(plan.path));
    }
    plan =
        Plan(field.type, *encoded[source]->type(), table.children[found->second].type, plan.path);
    plan.source = source;
  }
  return plans;
}

Reshape Plan(const Type& input, const arrow::DataType& encoded, const Type& table,
             const std::string& path) {
  Reshape plan{.type = ToArrowType(table), .source = 0, .path = path};
  const arrow::DataType& storage = *WithoutEncoding(&encoded);
  if (table.kind == TypeKind::kVariant && (input == table || LooksLikeVariant(input))) {
    const int metadata = EqualsIgnoringCase(storage.field(0)->name(), "metadata") ? 0 : 1;
    plan.children = {{arrow::binary(), metadata, path}, {arrow::binary(), 1 - metadata, path}};
  } else if (!CanHold(table, input)) {
    Fail(ErrorCode::kSchemaMismatch,
         "column {} is {} in the table, which cannot safely hold the {} of the rows. Convert the "
         "column first, or {}.",
         Quoted(path), ToString(table), ToString(input),
         table.kind == TypeKind::kVoid ? "give it a type with --merge-schema"
                                       : "replace the table's schema with --overwrite-schema");
  } else if (input.kind == TypeKind::kStruct) {
    plan.children = PlanFields(input, storage.fields(), table, path + ".");
  } else if (input.is_nested()) {
    const arrow::DataType& holder =
        input.kind == TypeKind::kMap ? *storage.field(0)->type() : storage;
    plan.children = PlanFields(input, holder.fields(), table, path + ".");
  }
  return plan;
}

/// Checks the bytes in one sweep, and then only that no value starts inside a character.
bool AllValidUtf8(const arrow::StringArray& strings) {
  if (strings.total_values_length() == 0) return true;
  const std::int32_t* offsets = strings.raw_value_offsets();
  const std::int32_t end = offsets[strings.length()];
  const char* bytes = strings.value_data()->data_as<char>();
  if (IsValidUtf8({bytes + offsets[0], bytes + end}) &&
      std::none_of(offsets, offsets + strings.length(), [&](std::int32_t start) {
        return start < end && IsUtf8Continuation(bytes[start]);
      })) {
    return true;
  }
  return std::all_of(strings.begin(), strings.end(),
                     [](auto value) { return !value || IsValidUtf8(*value); });
}

bool AllFitPrecision(const arrow::Decimal128Array& decimals, int precision) {
  const Int128 bound = PowerOfTen(precision);
  for (std::int64_t i = 0; i < decimals.length(); ++i) {
    Int128 value = 0;
    std::memcpy(&value, decimals.GetValue(i), sizeof value);
    if ((value >= bound || value <= -bound) && decimals.IsValid(i)) return false;
  }
  return true;
}

void CheckColumn(const ArrayPtr& values, const Field& field, const std::string& path);

void RequireStructsOfRequiredFields(const arrow::Array& values, const Type& type,
                                    const std::string& path, bool has_null_parent) {
  // Spark does not look into a user-defined type.
  if (type.kind != TypeKind::kStruct || !type.declared_json.empty()) return;
  has_null_parent |= values.null_count() > 0;
  for (int i = 0; const Field& field : type.children) {
    if (has_null_parent && !field.nullable) {
      Fail(ErrorCode::kConstraintViolated,
           "column {} is NOT NULL, but in a row the struct around it is null. Give every row a "
           "value.",
           Quoted(path + "." + field.name));
    }
    RequireStructsOfRequiredFields(*static_cast<const arrow::StructArray&>(values).field(i++),
                                   field.type, path + "." + field.name, has_null_parent);
  }
}

void CheckFields(const arrow::Array& structs, const Type& type, const std::string& path) {
  // What lies under a null struct is no value, and breaks no rule.
  const ArrayPtr present = Unwrap(arrow::compute::DropNull(structs));
  const auto& fields = static_cast<const arrow::StructArray&>(*present);
  for (int i = 0; i < fields.num_fields(); ++i) {
    const Field& field = type.kind == TypeKind::kVariant
                             ? Field{fields.type()->field(i)->name(), {TypeKind::kBinary}, false}
                             : type.children[i];
    CheckColumn(fields.field(i), field, path + "." + field.name);
  }
}

void CheckColumn(const ArrayPtr& values, const Field& field, const std::string& path) {
  if (!field.nullable && values->null_count() > 0) {
    Fail(ErrorCode::kConstraintViolated,
         "column {} is NOT NULL, but a row has no value for it. Give every row a value.",
         Quoted(path));
  }
  switch (field.type.kind) {
    case TypeKind::kString:
      if (AllValidUtf8(static_cast<const arrow::StringArray&>(*values))) return;
      Fail(ErrorCode::kInvalidValue,
           "column {} holds text that is not UTF-8. Decode it, or store it as binary.",
           Quoted(path));
    case TypeKind::kDecimal:
      if (AllFitPrecision(static_cast<const arrow::Decimal128Array&>(*values),
                          field.type.precision))
        return;
      Fail(ErrorCode::kInvalidValue, "column {} holds a value too large for {}. Use a wider type.",
           Quoted(path), ToString(field.type));
    case TypeKind::kStruct:
    case TypeKind::kVariant:
      CheckFields(*values, field.type, path);
      return;
    case TypeKind::kArray:
      CheckColumn(static_cast<const arrow::ListArray&>(*values).values(), field.type.children[0],
                  path + ".element");
      return;
    case TypeKind::kMap:
      CheckFields(*static_cast<const arrow::ListArray&>(*values).values(), field.type, path);
      return;
    default:
      return;
  }
}

}  // namespace

bool CanHold(const Type& table, const Type& input) {
  if (input.kind == TypeKind::kVoid) return true;
  if (input.is_integral()) return table.is_numeric();
  if (input.kind == TypeKind::kDecimal && input.scale == 0 && table.is_integral()) return true;
  if (input.kind != TypeKind::kDecimal && input.kind == table.kind) return true;
  return input == table || IsWidening(input, table);
}

const arrow::DataType* WithoutEncoding(const arrow::DataType* type) {
  switch (type->id()) {
    case arrow::Type::EXTENSION:
      return WithoutEncoding(static_cast<const arrow::ExtensionType*>(type)->storage_type().get());
    case arrow::Type::DICTIONARY:
      return WithoutEncoding(static_cast<const arrow::DictionaryType*>(type)->value_type().get());
    case arrow::Type::RUN_END_ENCODED:
      return WithoutEncoding(
          static_cast<const arrow::RunEndEncodedType*>(type)->value_type().get());
    default:
      return type;
  }
}

Conformer::Conformer(const arrow::Schema& input, const Schema& table)
    : table_(table),
      output_(ToArrowSchema(table)),
      columns_(PlanFields(FromArrowSchema(input), input.fields(), table, "")) {}

BatchPtr Conformer::Apply(const arrow::RecordBatch& batch) const {
  BatchPtr rows = Convert(batch);
  RequireValid(*rows);
  return rows;
}

BatchPtr Conformer::Convert(const arrow::RecordBatch& batch) const {
  return arrow::RecordBatch::Make(output_, batch.num_rows(), ApplyReshape(columns_, batch));
}

void Conformer::RequireValid(const arrow::RecordBatch& rows) const {
  for (int i = 0; i < rows.num_columns(); ++i) {
    CheckColumn(rows.column(i), table_.children[i], table_.children[i].name);
  }
}

void Conformer::RequireStorable(const arrow::RecordBatch& rows) const {
  RequireValid(rows);
  for (int i = 0; i < rows.num_columns(); ++i)
    RequireStructsOfRequiredFields(*rows.column(i), table_.children[i].type,
                                   table_.children[i].name, false);
}

}  // namespace fluvial
