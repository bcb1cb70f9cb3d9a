#include "ops/define/new_keys.h"

#include <algorithm>

#include "base/text.h"
#include "expr/values.h"
#include "protocol/column_metadata.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

constexpr std::size_t kMaxKeyColumns = 32;

std::vector<std::string> KeyColumnsIn(const Schema& schema, const std::vector<std::string>& names) {
  if (names.empty() || names.size() > kMaxKeyColumns) {
    Fail(names.empty() ? ErrorCode::kInvalidArgument : ErrorCode::kLimitExceeded,
         "a key has {} columns. Give from 1 to {}.", names.size(), kMaxKeyColumns);
  }
  std::vector<std::string> columns;
  for (const std::string& name : names) {
    const std::string& spelled = schema.children[RequireColumn(schema, name)].name;
    if (std::ranges::contains(columns, spelled))
      Fail(ErrorCode::kInvalidArgument, "a key has column {} twice. Name it once.", Quoted(name));
    columns.push_back(spelled);
  }
  return columns;
}

bool HasConstraint(const Properties& properties, const std::string& name) {
  return properties.contains(property::kKeyPrefix + name) ||
         TextProperty(properties, property::kConstraintPrefix + name);
}

std::string NameOfKey(const KeyDefinition& wanted, const Properties& properties) {
  if (wanted.name.empty()) {
    constexpr std::array kEndings = {"_pk", "_key", "_fk"};
    const std::string stem =
        FoldCase(Join(wanted.columns, "_")) + kEndings.at(std::to_underlying(wanted.kind));
    std::string name = stem;
    for (int count = 2; HasConstraint(properties, name); ++count)
      name = stem + std::to_string(count);
    return name;
  }
  if (!IsValidUtf8(wanted.name) || HasConstraint(properties, FoldCase(wanted.name))) {
    Fail(ErrorCode::kInvalidArgument,
         "the table already has a constraint {}, or that is not UTF-8. Choose another name.",
         Quoted(wanted.name));
  }
  return FoldCase(wanted.name);
}

std::optional<Key> PrimaryKeyIn(const Properties& properties) {
  for (const Key& key : KeysOf(properties)) {
    if (key.kind == KeyKind::kPrimary) return key;
  }
  return std::nullopt;
}

void ReferToParent(const KeyDefinition& wanted, const LogTransaction& transaction,
                   const DefinitionDraft& draft, Key& key) {
  const DefinitionPtr other = transaction.DefinitionOf(wanted.parent);
  const Metadata& parent = other ? other->metadata : draft.metadata;
  const Schema& schema = other ? other->schema : draft.schema;
  if (other && !other->IsManaged()) {
    Fail(ErrorCode::kUnsupportedFeature,
         "a foreign key cannot refer to {}, which is an external table. Make that managed first.",
         Quoted(wanted.parent));
  }
  const auto primary = PrimaryKeyIn(parent.properties);
  if (wanted.parent_columns.empty() && !primary) {
    Fail(ErrorCode::kInvalidSchema,
         "{} has no primary key to refer to. Add one, or name the columns of a UNIQUE key.",
         Quoted(wanted.parent));
  }
  key.parent_id = parent.id;
  key.parent_columns = KeyColumnsIn(
      schema, wanted.parent_columns.empty() ? primary.value().columns : wanted.parent_columns);
  if (key.parent_columns.size() != key.columns.size()) {
    Fail(ErrorCode::kInvalidSchema,
         "the foreign key ({}) would refer to ({}). Give as many columns on each side.",
         Join(key.columns), Join(key.parent_columns));
  }
  RequireReferable(key, draft.schema, schema, parent.properties, "this table", wanted.parent);
}

}  // namespace

Key DefineKey(const KeyDefinition& wanted, const LogTransaction& transaction,
              DefinitionDraft& draft) {
  if (!draft.IsManaged()) {
    Fail(ErrorCode::kUnsupportedFeature,
         "only a managed table can have keys, since other writers would not check them. Name it in "
         "a catalog, and give it TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported').");
  }
  if (!transaction.context().manager) FailWithoutCatalog(transaction.context());
  Properties& properties = draft.metadata.properties;
  Key key{.kind = wanted.kind, .columns = KeyColumnsIn(draft.schema, wanted.columns)};
  key.name = NameOfKey(wanted, properties);
  if (key.is_foreign()) {
    ReferToParent(wanted, transaction, draft, key);
  } else if (!wanted.parent.empty() || !wanted.parent_columns.empty()) {
    Fail(ErrorCode::kInvalidArgument, "only a foreign key has a parent. Leave it out.");
  }
  if (key.kind == KeyKind::kPrimary) {
    if (const auto primary = PrimaryKeyIn(properties)) {
      Fail(ErrorCode::kInvalidSchema, "the table already has {}. Drop that, or add a UNIQUE key.",
           primary->Described());
    }
  }
  StoreKey(key, properties);
  KeepPrimaryKeyNotNull(draft);
  return key;
}

void DefineKeys(std::vector<KeyDefinition> keys, const LogTransaction& transaction,
                DefinitionDraft& draft) {
  std::ranges::stable_sort(keys, {}, &KeyDefinition::kind);
  for (const KeyDefinition& key : keys) DefineKey(key, transaction, draft);
}

void KeepPrimaryKeyNotNull(DefinitionDraft& draft) {
  for (const std::string& name : PrimaryKeyIn(draft.metadata.properties).value_or(Key()).columns) {
    if (const auto index = draft.schema.Find(name)) draft.schema.children[*index].nullable = false;
  }
}

void RequireKeyColumns(const Schema& schema, const Properties& properties) {
  for (const Key& key : KeysOf(properties)) {
    for (const std::string& name : key.columns) {
      const auto index = schema.Find(name);
      const Field* column = index ? &schema.children[*index] : nullptr;
      if (column == nullptr || (key.kind == KeyKind::kPrimary && column->nullable)) {
        Fail(ErrorCode::kStillInUse, "{} needs the column {}{}. Keep that, or drop the key first.",
             key.Described(), Quoted(name), column != nullptr ? " to be NOT NULL" : "");
      }
      if (TextMetadata(*column, column_key::kDeclaredString).value_or("").starts_with("char")) {
        Fail(ErrorCode::kInvalidSchema,
             "column {} cannot be part of a key, since for CHAR a comparison ignores spaces at the "
             "end. Use VARCHAR or STRING.",
             Quoted(name));
      }
      if (!expr::IsPrimitive(column->type) || column->metadata.contains("__COLLATIONS")) {
        Fail(ErrorCode::kInvalidSchema,
             "column {} cannot be part of a key, since it is nested, a variant, void or collated. "
             "Use a generated column that has a plain value.",
             Quoted(name));
      }
    }
  }
}

void RequireReferable(const Key& key, const Schema& child, const Schema& parent,
                      const Properties& parent_properties, std::string_view child_name,
                      std::string_view parent_name) {
  if (std::ranges::none_of(KeysOf(parent_properties), [&](const Key& other) {
        return !other.is_foreign() && other.Covers(key.parent_columns);
      })) {
    Fail(ErrorCode::kStillInUse,
         "{} of {} needs a primary or unique key on ({}) in {}. Give that table one, or do without "
         "the foreign key.",
         key.Described(), child_name, Join(key.parent_columns), Quoted(parent_name));
  }
  for (const auto& [name, parents] : std::views::zip(key.columns, key.parent_columns)) {
    const Type& ours = child.children[RequireColumn(child, name)].type;
    const Type& theirs = parent.children[RequireColumn(parent, parents)].type;
    if (ours == theirs || (ours.is_integral() && theirs.is_integral())) continue;
    Fail(ErrorCode::kSchemaMismatch,
         "{} cannot compare {}, which is {}, with {} of {}, which is {}. Give them one type.",
         key.Described(), Quoted(name), ToString(ours), Quoted(parents), Quoted(parent_name),
         ToString(theirs));
  }
}

}  // namespace fluvial
