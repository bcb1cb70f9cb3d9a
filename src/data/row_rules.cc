#include "data/row_rules.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "protocol/properties.h"
#include "protocol/value.h"

namespace fluvial {
namespace {

RowRule StoredRule(const std::string& sql, const std::string& name, const Schema& schema) {
  const std::string description = name + " " + Quoted(sql);
  try {
    return {expr::BoundExpression::BindCondition(
                expr::Expression::Parse(sql, expr::Dialect::kStored), schema),
            description};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kColumnNotFound) {
      Fail(ErrorCode::kSchemaMismatch, "{} needs a column that the schema lacks: {}", description,
           error.what());
    }
    Fail(ErrorCode::kUnsupportedFeature,
         "Fluvial cannot write to this table, as it cannot enforce {}: {}", description,
         error.what());
  }
}

std::string Backticked(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

std::optional<std::string> TextMetadata(const Field& field, std::string_view key) {
  const auto found = field.metadata.find(key);
  if (found == field.metadata.end()) return std::nullopt;
  const Json value = ParseJson(found->second);
  return value.is_string() ? value.get<std::string>() : found->second;
}

void AddColumnRules(const Type& parent, const std::string& prefix, const Schema& schema,
                    std::vector<RowRule>& rules) {
  for (const Field& field : parent.children) {
    const std::string column = prefix + Backticked(field.name);
    if (const auto invariant = TextMetadata(field, "delta.invariants")) {
      const auto sql = RequiredMember<std::string>(
          RequiredMember(ParseJson(*invariant), "expression"), "expression");
      rules.push_back(StoredRule(sql, "the invariant", schema));
    }
    if (const auto declared = TextMetadata(field, "__CHAR_VARCHAR_TYPE_STRING");
        declared && field.type.kind == TypeKind::kString && declared->ends_with(')')) {
      const std::string length = declared->substr(declared->find('(') + 1);
      rules.push_back(StoredRule(std::format("{0} IS NULL OR length({0}) <= ({1}", column, length),
                                 "the length limit", schema));
    }
    if (field.type.kind == TypeKind::kStruct)
      AddColumnRules(field.type, column + ".", schema, rules);
  }
}

std::string Shown(const arrow::Array& column, std::int64_t row, const Type& type) {
  if (column.IsNull(row)) return "NULL";
  if (type.is_nested() || type.kind == TypeKind::kVariant)
    return Quoted(Unwrap(column.GetScalar(row))->ToString());
  const std::string text = FormatValue(ValueAt(column, row, type), type);
  return type.is_numeric() ? text : Quoted(text);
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
    values.push_back(
        std::format("{} = {}", Quoted(field.name), Shown(*rows.column(column), row, field.type)));
  }
  Fail(ErrorCode::kConstraintViolated,
       "a row{}{} does not satisfy {}. Correct or remove it; nothing was written.",
       values.empty() ? "" : " with ", Join(values), description);
}

std::vector<RowRule> RulesOf(const TableDefinition& table) {
  std::vector<RowRule> rules;
  const std::string_view prefix = property::kConstraintPrefix;
  for (const auto& [key, sql] : table.metadata.properties) {
    if (!FoldCase(key).starts_with(prefix)) continue;
    rules.push_back(StoredRule(
        sql, "the CHECK constraint " + Quoted(key.substr(prefix.size())) + ",", table.schema));
  }
  AddColumnRules(table.schema, "", table.schema, rules);
  return rules;
}

}  // namespace fluvial
