#include "formats/read/column_converter.h"

#include <algorithm>
#include <cmath>

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "formats/read/column_builder.h"
#include "formats/write/value_printer.h"
#include "protocol/arrow_types.h"

namespace fluvial::formats {
namespace {

bool IsBytes(const Type& type) {
  return type.kind == TypeKind::kString || type.kind == TypeKind::kBinary;
}

/// Whether values could pass for the other type, and yet mean something else.
bool ChangesMeaning(const Type& from, const Type& to) {
  if (from.is_nested() && from.kind == to.kind) {
    return std::ranges::any_of(from.children, [&](const Field& child) {
      const auto index = to.Find(child.name);
      return index && ChangesMeaning(child.type, to.children[*index].type);
    });
  }
  if (from.kind == to.kind || from.kind == TypeKind::kVoid) return false;
  return IsBytes(to) || from.kind == TypeKind::kBinary || to.kind == TypeKind::kVariant ||
         from.kind == TypeKind::kTimestamp;
}

bool HasChosenType(const ColumnPlan& plan) {
  return plan.origin == TypeOrigin::kUser || std::ranges::any_of(plan.children, HasChosenType);
}

void RequireConvertible(const Type& from, const ColumnPlan& plan) {
  const Type& to = plan.field->type;
  const bool is_chosen = HasChosenType(plan);
  const bool is_table = plan.origin == TypeOrigin::kTable;
  const std::string_view source = is_chosen  ? "by --type"
                                  : is_table ? "in the table"
                                             : "in another file";
  const std::string finding = std::format("column {} is {}, but {} {}.", Quoted(plan.path),
                                          ToString(from), ToString(to), source);
  if (is_chosen) {
    if (ContainsKind(from, TypeKind::kBinary) || !ContainsKind(to, TypeKind::kBinary)) return;
    Fail(ErrorCode::kSchemaMismatch, "{} Only text can become binary. Give another type.", finding);
  }
  if (is_table && !ChangesMeaning(from, to)) return;
  Fail(ErrorCode::kSchemaMismatch, "{} To convert it, give --type '{}={}'{}.", finding, plan.path,
       is_table && !to.is_nested() ? ToString(to) : "TYPE",
       is_table ? "; to replace the table's rows and types, --overwrite-schema" : "");
}

/// The shortest digits of a large whole number are not its value, so this gives them all.
bool AppendWholeFloat(const arrow::Array& values, std::int64_t row, std::string& out) {
  if (!arrow::is_floating(values.type_id())) return false;
  const double value = values.type_id() == arrow::Type::DOUBLE
                           ? static_cast<const arrow::DoubleArray&>(values).Value(row)
                           : static_cast<const arrow::FloatArray&>(values).Value(row);
  if (!std::isfinite(value) || value != std::trunc(value)) return false;
  out += std::format("{:.0f}", value);
  return true;
}

}  // namespace

std::shared_ptr<arrow::Field> AsStorable(const std::shared_ptr<arrow::Field>& field,
                                         bool is_chosen) {
  const bool is_time = arrow::is_time(field->type()->id());
  if (!is_time && field->type()->id() != arrow::Type::DURATION) return field;
  if (is_chosen) return field->WithType(is_time ? arrow::utf8() : arrow::int64());
  Fail(ErrorCode::kInvalidSchema, "column {} is {}, which Delta cannot store. Give --type '{}={}.",
       Quoted(field->name()), field->type()->ToString(), field->name(),
       is_time ? "string' to keep it as text" : "long' to keep it as a count of that unit");
}

ColumnConverter::ColumnConverter(const std::shared_ptr<arrow::Field>& source,
                                 const ColumnPlan& plan)
    : plan_(&plan) {
  const Type& to = plan.field->type;
  const bool is_chosen = plan.origin == TypeOrigin::kUser;
  auto field = AsStorable(source, is_chosen)->WithName(plan.field->name);
  if (is_chosen && IsBytes(to) && IsBytes(FromArrowField(*field).type)) {
    field = field->WithType(plan.arrow_type);
  } else if (is_chosen && to.is_timestamp() && field->type()->id() == arrow::Type::TIMESTAMP) {
    const auto& time = static_cast<const arrow::TimestampType&>(*field->type());
    if (time.unit() == arrow::TimeUnit::NANO)
      field = field->WithType(arrow::timestamp(arrow::TimeUnit::MICRO, time.timezone()));
  }
  input_ = arrow::schema({field});
  try {
    conformer_ = std::make_unique<Conformer>(*input_, Type::Struct({*plan.field}));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSchemaMismatch) throw;
    const Field own = FromArrowField(*field);
    RequireConvertible(own.type, plan);
    conformer_ = std::make_unique<Conformer>(*input_, Type::Struct({own}));
    converts_each_ = true;
  }
}

ArrayPtr ColumnConverter::Apply(ArrayPtr values, std::int64_t first_row, ValueNotes& notes) const {
  if (const ArrowTypePtr& type = input_->field(0)->type(); !values->type()->Equals(type)) {
    arrow::compute::CastOptions options;
    options.allow_time_truncate = true;
    values = Unwrap(
        arrow::compute::Cast(*values, type, options), ErrorCode::kInvalidValue,
        std::format("column {} cannot have the type that --type gives it", Quoted(plan_->path)));
  }
  values =
      conformer_->Apply(*arrow::RecordBatch::Make(input_, values->length(), {values}))->column(0);
  return converts_each_ ? ConvertEach(values, first_row, notes) : values;
}

ArrayPtr ColumnConverter::ConvertEach(const ArrayPtr& values, std::int64_t first_row,
                                      ValueNotes& notes) const {
  const ValuePrinter printer(*conformer_->schema()->field(0), values);
  const Type& to = plan_->field->type;
  const bool is_exact = to.is_numeric() && !to.is_floating();
  ColumnBuilder builder(*plan_, {});
  std::string text;
  for (std::int64_t row = 0; row < values->length(); ++row) {
    try {
      if (printer.IsNull(row)) {
        builder.AppendNull();
        continue;
      }
      text.clear();
      if (!is_exact || !AppendWholeFloat(*values, row, text)) printer.AppendText(row, text);
      builder.AppendText(text);
    } catch (const ValueError& error) {
      Fail(error.code(), "row {} ({}): {}", first_row + row, Quoted(error.column()), error.what());
    }
  }
  return arrow::MakeArray(builder.Finish(notes));
}

}  // namespace fluvial::formats
