#include "data/row_intake.h"

#include <algorithm>

#include "base/batches.h"
#include "base/text.h"
#include "data/partitioner.h"
#include "expr/access.h"
#include "expr/comparison.h"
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
      conformer_(WithColumns(input, numbered_columns_), table_->schema),
      rules_(RulesOf(*table_, spec.expressions)) {
  PlanSuppliedValues(spec);
  rules_.append_range(std::exchange(spec.rules, {}));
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

BatchPtr RowIntake::Complete(const arrow::RecordBatch& numbered) const {
  BatchPtr rows = WithEmptyPartitionValuesNull(conformer_.Convert(numbered), *table_);
  for (const auto& [column, value] : supplied_values_)
    rows = Unwrap(rows->SetColumn(column, rows->schema()->field(column), value.Evaluate(*rows)));
  if (!supplied_values_.empty()) rows = WithEmptyPartitionValuesNull(rows, *table_);
  conformer_.RequireStorable(*rows);
  for (const RowRule& rule : rules_) rule.Enforce(*rows, table_->schema);
  return rows;
}

}  // namespace fluvial
