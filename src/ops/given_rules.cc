#include "ops/given_rules.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/column_metadata.h"
#include "protocol/field_metadata.h"
#include "protocol/json.h"

namespace fluvial {
namespace {

constexpr std::array kSupplyingKeys = {column_key::kDefault, column_key::kGeneration,
                                       column_key::kIdentityStart};

/// Those of the rules that a new schema may bring.
constexpr auto kHonouredKeys = std::to_array<std::string_view>(
    {column_key::kDeclaredString, column_key::kDefault, column_key::kGeneration,
     column_key::kIdentityExplicit, column_key::kIdentityStart, column_key::kIdentityStep,
     column_key::kInvariant});

[[noreturn]] void RefuseGivenRule(const Field& field, std::string_view key,
                                  std::string_view problem) {
  Fail(ErrorCode::kInvalidSchema, "cannot use the metadata {} of column {}: {}", key,
       Quoted(field.name), problem);
}

/// Runs `check` if the field has the key, and blames the key for what it throws.
void CheckGivenKey(const Field& field, const char* key,
                   const std::function<void(const std::string&)>& check) {
  const auto text = TextMetadata(field, key);
  try {
    if (text) check(*text);
  } catch (const Error& error) {
    RefuseGivenRule(field, key, error.what());
  }
}

/// Stored SQL is Spark's. Where double quotes could name a column too, engines would disagree.
expr::Expression ParseGivenSql(const std::string& sql, const Schema& schema) {
  auto stored = expr::Expression::Parse(sql, expr::Dialect::kStored);
  if (!sql.contains('"')) return stored;
  try {
    const auto typed = expr::Expression::Parse(sql, expr::Dialect::kUser);
    expr::BoundExpression::Bind(typed, schema);
    if (typed.ToSql() == stored.ToSql()) return stored;
  } catch (const Error&) {
    return stored;
  }
  Fail(ErrorCode::kInvalidSchema,
       "engines disagree on double quotes. Put a name in backticks, and text in single quotes.");
}

void CheckGivenFormula(const std::string& sql, const Field& column, const Schema& schema) {
  const auto bound = expr::BoundExpression::Bind(ParseGivenSql(sql, schema), schema);
  bound.AssignedTo(column, expr::FieldMatching::kByPosition);
  for (const int source : bound.columns()) {
    if (!IsComputedByTable(schema.children[source])) continue;
    Fail(ErrorCode::kInvalidSchema,
         "it reads {}, which is generated too. Compute it from plain columns.",
         Quoted(schema.children[source].name));
  }
}

void CheckGivenIdentity(Field& column) {
  const auto number = [&](const char* key) {
    return TextMetadata(column, key).and_then(ParseNumber<std::int64_t>);
  };
  const auto start = number(column_key::kIdentityStart);
  const auto step = number(column_key::kIdentityStep);
  const std::string allows = TextMetadata(column, column_key::kIdentityExplicit).value_or("false");
  const bool is_identity = column.metadata.contains(column_key::kIdentityStart) ||
                           column.metadata.contains(column_key::kIdentityStep) ||
                           column.metadata.contains(column_key::kIdentityExplicit);
  if (!is_identity) return;
  if (column.type.kind != TypeKind::kLong || !start || !step || *step == 0 ||
      (allows != "true" && allows != "false")) {
    RefuseGivenRule(column, "delta.identity",
                    "it needs the type long, a whole start, a step other than 0, and true or false "
                    "for allowExplicitInsert.");
  }
  IdentityColumn{*start, *step, allows == "true"}.StoreIn(column);
}

void CheckGivenLength(const std::string& declared) {
  for (const std::string_view opening : {"char(", "varchar("}) {
    if (declared.starts_with(opening) && declared.ends_with(')') &&
        ParseNumber<std::uint32_t>(
            declared.substr(opening.size(), declared.size() - opening.size() - 1)))
      return;
  }
  Fail(ErrorCode::kInvalidSchema, "write it as char(10) or varchar(10).");
}

enum class FieldPlace { kColumn, kInStruct, kInList };

void CheckGivenFields(Type& parent, FieldPlace place, const Schema& schema,
                      const expr::Context& expressions) {
  for (Field& field : parent.children) {
    // It comes with a Spark table's schema, and a new table has no rows from before the column.
    field.metadata.erase(kOldRowsDefaultKey);
    for (const auto& [key, value] : field.metadata) {
      if (IsRuleOfField(key) && !std::ranges::contains(kHonouredKeys, key))
        RefuseGivenRule(field, key, "Fluvial cannot honour it. Leave it out.");
    }
    for (int count = 0; const char* key : kSupplyingKeys) {
      if (!field.metadata.contains(key)) continue;
      if (place != FieldPlace::kColumn)
        RefuseGivenRule(field, key, "only a top-level column can have it. Leave it out.");
      if (++count > 1)
        RefuseGivenRule(field, key, "give only one of a default, a formula and an identity.");
    }
    CheckGivenIdentity(field);
    CheckGivenKey(field, column_key::kGeneration,
                  [&](const std::string& sql) { CheckGivenFormula(sql, field, schema); });
    CheckGivenKey(field, column_key::kDefault, [&](const std::string& sql) {
      expr::BoundExpression::Bind(expr::Expression::Parse(sql, expr::Dialect::kStored),
                                  Type::Struct({}), {expressions.now_micros})
          .AssignedTo(field, expr::FieldMatching::kByPosition)
          .EvaluateAlone();
    });
    CheckGivenKey(field, column_key::kInvariant, [&](const std::string& /*json*/) {
      if (place == FieldPlace::kInList)
        Fail(ErrorCode::kInvalidSchema, "it is not checked inside an array or map. Leave it out.");
      expr::BoundExpression::BindCondition(ParseGivenSql(InvariantOf(field).value(), schema),
                                           schema, {expressions.now_micros});
    });
    if (field.type.kind == TypeKind::kString)
      CheckGivenKey(field, column_key::kDeclaredString, CheckGivenLength);
    for (const char* key : {column_key::kComment, column_key::kDefault, column_key::kGeneration,
                            column_key::kInvariant}) {
      if (const auto text = TextMetadata(field, key)) SetTextMetadata(field, key, *text);
    }
    const bool is_in_list = place == FieldPlace::kInList || field.type.kind != TypeKind::kStruct;
    CheckGivenFields(field.type, is_in_list ? FieldPlace::kInList : FieldPlace::kInStruct, schema,
                     expressions);
  }
}

}  // namespace

Schema WithCheckedRules(Schema schema, const expr::Context& expressions) {
  CheckGivenFields(schema, FieldPlace::kColumn, schema, expressions);
  return schema;
}

void RefuseRulesOfAddedFields(const Schema& before, const Schema& after) {
  for (const Field& field : after.children) {
    const auto old = before.Find(field.name);
    for (const auto& [key, value] : field.metadata) {
      // Nulls keep to any length.
      if (!old && IsRuleOfField(key) && key != column_key::kDeclaredString)
        RefuseGivenRule(field, key,
                        "the rows that the table has would not follow it. Leave it out, or "
                        "overwrite the schema.");
    }
    if (!old && field.type.kind == TypeKind::kString)
      CheckGivenKey(field, column_key::kDeclaredString, CheckGivenLength);
    const Type none;
    RefuseRulesOfAddedFields(old ? before.children[*old].type : none, field.type);
  }
}

}  // namespace fluvial
