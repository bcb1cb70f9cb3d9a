#include "data/row_intake.h"

#include <algorithm>

#include <arrow/compute/api.h>

#include "base/batches.h"
#include "base/text.h"
#include "data/partitioner.h"
#include "expr/access.h"
#include "expr/comparison.h"
#include "expr/exact_cast.h"
#include "expr/logic.h"
#include "expr/nested_cast.h"
#include "protocol/arrow_types.h"
#include "protocol/schema_json.h"

namespace fluvial {
namespace {

[[noreturn]] void RefuseOwnNumbers(const Field& column) {
  Fail(ErrorCode::kSchemaMismatch,
       "column {} is GENERATED ALWAYS AS IDENTITY, so rows cannot bring their own values for "
       "it. Leave it out.",
       Quoted(column.name));
}

std::vector<Field> ColumnsToNumber(const RowIntake::Spec& spec, const arrow::Schema& input) {
  std::vector<Field> columns;
  for (int i = 0; i < std::ssize(spec.table->schema.children); ++i) {
    const Field& column = spec.table->schema.children[i];
    const auto identity = IdentityColumn::Of(column);
    if (!identity || std::ranges::contains(spec.unchanged_columns, i)) continue;
    const auto is_column = [&](const auto& field) {
      return EqualsIgnoringCase(field->name(), column.name);
    };
    if (std::ranges::none_of(input.fields(), is_column)) {
      columns.push_back(column);
    } else if (!identity->allows_explicit_values &&
               spec.computed_columns == ComputedColumns::kGiven) {
      RefuseOwnNumbers(column);
    }
  }
  return columns;
}

std::map<int, Field> ColumnsWithGaps(const RowIntake::Spec& spec, const arrow::Schema& input) {
  std::map<int, Field> columns;
  if (spec.computed_columns != ComputedColumns::kNullIfNotGiven) return columns;
  const Schema& table = spec.table->schema;
  for (int place = 0; place < input.num_fields(); ++place) {
    const auto index = table.Find(input.field(place)->name());
    if (!index || !IdentityColumn::Of(table.children[*index])) continue;
    if (input.field(place)->type()->id() != arrow::Type::INT64)
      Fail(ErrorCode::kSchemaMismatch, "the identity column {} is not a long. Convert it first.",
           Quoted(input.field(place)->name()));
    columns.emplace(place, table.children[*index]);
  }
  return columns;
}

ArrayPtr WithGapsNumbered(const ArrayPtr& given, const Field& column, IdentityNumbers& numbers) {
  if (given->null_count() == given->length()) return numbers.Take(column, given->length());
  if (!IdentityColumn::Of(column).value().allows_explicit_values) RefuseOwnNumbers(column);
  if (given->null_count() == 0) return given;
  return Unwrap(arrow::compute::ReplaceWithMask(given, Unwrap(arrow::compute::IsNull(given)),
                                                numbers.Take(column, given->null_count())))
      .make_array();
}

/// Passes over numbers that are other writers'.
void SkipNumbers(IdentityColumn& identity, int count, const Field& column) {
  if (count == 0) return;
  identity.TakeNext(column);
  IdentityColumn leaping = identity;
  if (!__builtin_mul_overflow(identity.step, count - 1, &leaping.step)) {
    identity.last = leaping.TakeNext(column);
  } else {
    while (--count > 0) identity.TakeNext(column);
  }
}

arrow::Schema WithColumns(const arrow::Schema& input, std::span<const Field> more) {
  arrow::FieldVector fields = input.fields();
  for (const Field& column : more) fields.push_back(ToArrowField(column));
  return arrow::Schema(std::move(fields));
}

Type TypeBeforeConversion(Type table, const Type& input) {
  if (expr::IsPrimitive(table) && expr::IsPrimitive(input))
    return !CanHold(table, input) && expr::ExactCast(input, table) ? input : table;
  if (table.kind != input.kind) return table;
  for (Field& child : table.children) {
    const auto index = input.Find(child.name);
    if (!index) continue;
    const Type& given = input.children[*index].type;
    // Keys that differ could become equal.
    const bool is_key = table.kind == TypeKind::kMap && &child == table.children.data();
    if (is_key && !given.is_integral()) continue;
    child.type = TypeBeforeConversion(std::move(child.type), given);
  }
  return table;
}

}  // namespace

ArrayPtr IdentityNumbers::Take(const Field& column, std::int64_t count) {
  std::vector<std::int64_t> numbers(count);
  if (count > 0) {
    auto [entry, is_first] = columns_.try_emplace(column.name, IdentityColumn::Of(column).value());
    for (std::int64_t& number : numbers) {
      SkipNumbers(entry->second, std::exchange(is_first, false) ? writer_ : writers_ - 1, column);
      number = entry->second.TakeNext(column);
    }
  }
  return ArrayOfNumbers<arrow::Int64Array>(std::move(numbers));
}

std::map<std::string, std::int64_t> IdentityNumbers::Marks() const {
  std::map<std::string, std::int64_t> marks;
  for (const auto& [name, identity] : columns_) marks[name] = identity.last.value();
  return marks;
}

void IdentityNumbers::MovePast(const Field& column, std::int64_t mark) {
  IdentityColumn& identity =
      columns_.try_emplace(column.name, IdentityColumn::Of(column).value()).first->second;
  if (!identity.last || (identity.step > 0 ? mark > *identity.last : mark < *identity.last))
    identity.last = mark;
}

DefinitionPtr IdentityNumbers::StoredIn(const DefinitionPtr& table) const {
  if (columns_.empty()) return table;
  Schema schema = table->schema;
  for (const auto& [name, identity] : columns_)
    identity.StoreIn(schema.children[RequireColumn(schema, name)]);
  Metadata metadata = table->metadata;
  metadata.schema_json = SchemaToJson(schema);
  return TableDefinition::Make(table->protocol, std::move(metadata));
}

RowIntake::RowIntake(Spec spec, const arrow::Schema& input)
    : table_(spec.table),
      numbered_columns_(ColumnsToNumber(spec, input)),
      gapped_columns_(ColumnsWithGaps(spec, input)),
      arriving_(spec.converts_values ? TypeBeforeConversion(table_->schema, FromArrowSchema(input))
                                     : table_->schema),
      conformer_(WithColumns(input, numbered_columns_), arriving_),
      rules_(RulesOf(*table_, spec.expressions)) {
  PlanConversions();
  PlanSuppliedValues(spec);
  rules_.append_range(std::exchange(spec.rules, {}));
}

void RowIntake::PlanConversions() {
  for (int i = 0; i < std::ssize(arriving_.children); ++i) {
    const Field& column = table_->schema.children[i];
    if (arriving_.children[i].type == column.type) continue;
    conversions_.emplace(
        i, expr::MakeAssignment(expr::MakeColumn(arriving_, i), column,
                                expr::FieldMatching::kByPosition, {expr::Casts::kExact}));
  }
  if (!conversions_.empty()) converted_.emplace(*ToArrowSchema(table_->schema), table_->schema);
}

void RowIntake::PlanSuppliedValues(const Spec& spec) {
  const Schema& schema = table_->schema;
  std::vector<std::pair<int, expr::BoundExpression>> generated;
  for (int i = 0; i < std::ssize(schema.children); ++i) {
    const Field& column = schema.children[i];
    if (std::ranges::contains(spec.unchanged_columns, i)) continue;
    const auto formula = GeneratedValue(column, schema);
    if (formula && conformer_.HasColumn(i)) {
      if (spec.computed_columns == ComputedColumns::kNullIfNotGiven) {
        const expr::BoundExpression given_or_computed(
            expr::MakeCoalesce({expr::MakeColumn(schema, i), formula->node()}));
        generated.emplace_back(
            i, given_or_computed.AssignedTo(column, expr::FieldMatching::kByPosition));
      }
      rules_.push_back(
          {expr::BoundExpression(expr::MakeComparison(
               expr::Comparison::kNullSafeEqual, expr::MakeColumn(schema, i), formula->node())),
           std::format("the formula of the generated column {}, {}", Quoted(column.name),
                       Quoted(TextMetadata(column, column_key::kGeneration).value()))});
    } else if (formula) {
      generated.emplace_back(i, *formula);
    } else if (!conformer_.HasColumn(i)) {
      if (const auto value = DefaultValue(column, spec.expressions))
        supplied_values_.emplace_back(i, *value);
    }
  }
  supplied_values_.append_range(generated);  // They may read the defaults.
}

BatchPtr RowIntake::Number(BatchPtr rows, IdentityNumbers& numbers) const {
  for (const auto& [place, column] : gapped_columns_)
    rows = Unwrap(rows->SetColumn(place, rows->schema()->field(place),
                                  WithGapsNumbered(rows->column(place), column, numbers)));
  for (const Field& column : numbered_columns_)
    rows = WithColumn(rows, column.name, numbers.Take(column, rows->num_rows()));
  return rows;
}

BatchPtr RowIntake::Convert(const arrow::RecordBatch& numbered) const {
  BatchPtr rows = conformer_.Convert(numbered);
  if (!converted_) return rows;
  std::vector<ArrayPtr> columns = rows->columns();
  for (const auto& [column, conversion] : conversions_)
    columns[column] = conversion.Evaluate(*rows);
  return arrow::RecordBatch::Make(converted_->schema(), rows->num_rows(), std::move(columns));
}

BatchPtr RowIntake::Complete(const arrow::RecordBatch& numbered) const {
  BatchPtr rows = WithEmptyPartitionValuesNull(Convert(numbered), *table_);
  for (const auto& [column, value] : supplied_values_)
    rows = Unwrap(rows->SetColumn(column, rows->schema()->field(column), value.Evaluate(*rows)));
  if (!supplied_values_.empty()) rows = WithEmptyPartitionValuesNull(rows, *table_);
  (converted_ ? *converted_ : conformer_).RequireStorable(*rows);
  for (const RowRule& rule : rules_) rule.Enforce(*rows, table_->schema);
  return rows;
}

}  // namespace fluvial
