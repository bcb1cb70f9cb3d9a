#include "data/row_rules.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/text.h"
#include "expr/literals.h"
#include "protocol/column_metadata.h"
#include "protocol/properties.h"
#include "protocol/value.h"

namespace fluvial {
namespace {

/// Rewords what is wrong with SQL that the table stores, since the user did not just type it.
expr::BoundExpression BindStored(
    const std::string& sql, const std::string& description,
    const std::function<expr::BoundExpression(const expr::Expression&)>& bind) {
  try {
    return bind(expr::Expression::Parse(sql, expr::Dialect::kStored));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kColumnNotFound) {
      Fail(ErrorCode::kSchemaMismatch, "{} needs a column that the schema lacks: {}", description,
           error.what());
    }
    Fail(ErrorCode::kUnsupportedFeature,
         "Fluvial cannot write to this table, as it cannot evaluate {}: {}", description,
         error.what());
  }
}

class RuleCollector {
 public:
  RuleCollector(const Schema& schema, const expr::Context& expressions)
      : schema_(schema), expressions_{expressions.now_micros} {}

  void Add(const std::string& sql, const std::string& name) {
    const std::string description = name + " " + Quoted(sql);
    rules_.push_back({BindStored(sql, description,
                                 [this](const expr::Expression& parsed) {
                                   return expr::BoundExpression::BindCondition(parsed, schema_,
                                                                               expressions_);
                                 }),
                      description});
  }

  void AddThoseOfColumns(const Type& parent, const std::string& prefix) {
    for (const Field& field : parent.children) {
      const std::string column = prefix + expr::InBackticks(field.name);
      if (const auto invariant = InvariantOf(field)) Add(*invariant, "the invariant");
      if (const auto declared = TextMetadata(field, column_key::kDeclaredString);
          declared && field.type.kind == TypeKind::kString && declared->ends_with(')')) {
        const std::string length = declared->substr(declared->find('(') + 1);
        Add(std::format("{0} IS NULL OR length({0}) <= ({1}", column, length), "the length limit");
      }
      if (field.type.kind == TypeKind::kStruct) AddThoseOfColumns(field.type, column + ".");
    }
  }

  std::vector<RowRule> Take() && { return std::move(rules_); }

 private:
  const Schema& schema_;
  expr::Context expressions_;
  std::vector<RowRule> rules_;
};

std::optional<expr::BoundExpression> StoredValue(const Field& column, const char* key,
                                                 std::string_view kind, const Schema& schema,
                                                 const expr::Context& expressions) {
  return TextMetadata(column, key).transform([&](const std::string& sql) {
    return BindStored(sql,
                      std::format("the {} {} of column {}", kind, Quoted(sql), Quoted(column.name)),
                      [&](const expr::Expression& parsed) {
                        return expr::BoundExpression::Bind(parsed, schema, expressions)
                            .AssignedTo(column, expr::FieldMatching::kByPosition);
                      });
  });
}

}  // namespace

void RowRule::Enforce(const arrow::RecordBatch& rows, const Schema& schema) const {
  const auto holds = condition.Matches(rows);
  if (holds->true_count() == rows.num_rows()) return;
  std::int64_t row = 0;
  while (holds->Value(row)) ++row;
  std::vector<std::string> values;
  for (const int column : condition.columns()) {
    const Field& field = schema.children[column];
    values.push_back(std::format("{} = {}", Quoted(field.name),
                                 ShownValue(*rows.GetColumnByName(field.name), row, field.type)));
  }
  Fail(ErrorCode::kConstraintViolated,
       "a row{}{} does not satisfy {}. Correct or remove it; nothing was written.",
       values.empty() ? "" : " with ", Join(values), description);
}

std::vector<RowRule> RulesOf(const TableDefinition& table, const expr::Context& expressions) {
  RuleCollector rules(table.schema, expressions);
  for (const auto& [name, sql] : ConstraintsOf(table.metadata.properties))
    rules.Add(sql, "the CHECK constraint " + Quoted(name) + ",");
  rules.AddThoseOfColumns(table.schema, "");
  return std::move(rules).Take();
}

Properties ConstraintsOf(const Properties& properties) {
  Properties constraints;
  const std::string_view prefix = property::kConstraintPrefix;
  for (const auto& [key, sql] : properties) {
    if (FoldCase(key).starts_with(prefix)) constraints.emplace(key.substr(prefix.size()), sql);
  }
  return constraints;
}

std::optional<expr::BoundExpression> GeneratedValue(const Field& column, const Schema& schema) {
  return StoredValue(column, column_key::kGeneration, "formula", schema, {});
}

std::optional<expr::BoundExpression> DefaultValue(const Field& column,
                                                  const expr::Context& expressions) {
  return StoredValue(column, column_key::kDefault, "default", Type::Struct({}),
                     {expressions.now_micros});
}

std::string ShownValue(const arrow::Array& column, std::int64_t row, const Type& type) {
  if (column.IsNull(row)) return "NULL";
  if (type.is_nested() || type.kind == TypeKind::kVariant)
    return Quoted(Unwrap(column.GetScalar(row))->ToString());
  const std::string text = FormatValue(ValueAt(column, row, type), type);
  return type.is_numeric() ? text : Quoted(text);
}

}  // namespace fluvial
