#include "data/row_intake.h"

#include <algorithm>

#include "base/batches.h"
#include "base/text.h"
#include "data/partitioner.h"
#include "expr/access.h"
#include "expr/comparison.h"
#include "expr/exact_cast.h"
#include "expr/nested_cast.h"
#include "protocol/arrow_types.h"
#include "protocol/schema_json.h"

namespace fluvial {
namespace {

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
    } else if (!identity->allows_explicit_values) {
      Fail(ErrorCode::kSchemaMismatch,
           "column {} is GENERATED ALWAYS AS IDENTITY, so rows cannot bring their own values for "
           "it. Leave it out.",
           Quoted(column.name));
    }
  }
  return columns;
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
  IdentityColumn& identity =
      columns_.try_emplace(column.name, IdentityColumn::Of(column).value()).first->second;
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t& number : numbers) number = identity.TakeNext(column);
  return ArrayOfNumbers<arrow::Int64Array>(std::move(numbers));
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
