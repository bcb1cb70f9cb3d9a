#include "ops/define/alter_columns.h"

#include <algorithm>
#include <climits>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "expr/literals.h"
#include "ops/define/column_users.h"
#include "ops/define/new_columns.h"
#include "protocol/arrow_types.h"
#include "protocol/column_metadata.h"
#include "protocol/conform.h"
#include "protocol/field_metadata.h"
#include "protocol/properties.h"
#include "protocol/schema_json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

Type& TypeAt(Schema& schema, std::span<const int> path) {
  Type* type = &schema;
  for (const int index : path) type = &type->children[index].type;
  return *type;
}

/// A field of the draft, until the draft's schema changes shape.
struct Place {
  Place(Schema& schema, std::string_view column)
      : path(RequirePath(schema, column)),
        names(NamesAt(schema, path)),
        shown(Quoted(NamesToSql(names))),
        parent(TypeAt(schema, std::span(path).first(path.size() - 1))) {}

  Field& field() const { return parent.children[path.back()]; }

  void RequireStructField(std::string_view verb) const {
    if (parent.kind == TypeKind::kStruct) return;
    Fail(ErrorCode::kInvalidSchema,
         "cannot {} {}, which is a part of an array or map. Name a column or a struct's field.",
         verb, shown);
  }

  ColumnPath path;
  ColumnNames names;
  std::string shown;
  Type& parent;
};

void InsertField(Type& parent, Field field, const alter::Position& position) {
  const std::ptrdiff_t index = position.first   ? 0
                               : position.after ? RequireColumn(parent, *position.after) + 1
                                                : std::ssize(parent.children);
  parent.children.insert(parent.children.begin() + index, std::move(field));
}

Json FieldJson(const Field& field) {
  return ParseJson(SchemaToJson(Type::Struct({field})))["fields"][0];
}

void RequireMapping(AlterWork& work, std::string_view verb, const Place& place) {
  if (work.transaction.view()->definition->mapping != ColumnMapping::kNone) return;
  Fail(ErrorCode::kUnsupportedFeature,
       "cannot {} {}: the table has no column mapping. Turn it on, which rewrites no file but "
       "shuts out the oldest readers, with: ALTER TABLE delta.{} SET TBLPROPERTIES ('{}' = 'name')",
       verb, place.shown, expr::InBackticks(work.transaction.context().location),
       property::kColumnMappingMode);
}

void RequireUnused(const DefinitionDraft& draft, std::string_view verb, const Place& place) {
  if (const auto user = UserOfColumn(draft.schema, draft.metadata.properties, place.names))
    Fail(ErrorCode::kStillInUse, "cannot {} {}: {}.", verb, place.shown, *user);
}

/// Drops the entries within `old`, or gives them its new name.
void FollowColumn(std::vector<ColumnNames>& columns, const ColumnNames& old,
                  const std::optional<std::string>& new_name) {
  std::erase_if(columns,
                [&](const ColumnNames& names) { return !new_name && IsWithin(names, old); });
  for (ColumnNames& names : columns) {
    if (IsWithin(names, old)) names[old.size() - 1] = new_name.value();
  }
}

void FollowInStatisticsColumns(Properties& properties, const ColumnNames& old,
                               const std::optional<std::string>& new_name) {
  const auto listed = TextProperty(properties, property::kStatisticsColumns);
  if (!listed) return;
  std::vector<ColumnNames> columns = ParseColumnList(*listed);
  FollowColumn(columns, old, new_name);
  std::vector<std::string> sql;
  for (const ColumnNames& names : columns) sql.push_back(NamesToSql(names));
  EraseProperty(properties, property::kStatisticsColumns);
  if (!sql.empty()) properties[property::kStatisticsColumns] = Join(sql, ",");
}

void DropColumn(const Place& place, AlterWork& work) {
  DefinitionDraft& draft = work.draft;
  place.RequireStructField("drop");
  const auto fail = [&](std::string_view why) {
    Fail(ErrorCode::kStillInUse, "cannot drop {}: {}.", place.shown, why);
  };
  if (place.path.size() == 1 &&
      std::ranges::any_of(draft.metadata.partition_columns, [&](const std::string& name) {
        return EqualsIgnoringCase(name, place.names[0]);
      }))
    fail("the table is partitioned by it. Overwrite the table's schema instead");
  if (draft.clustering && std::ranges::any_of(*draft.clustering, [&](const ColumnNames& names) {
        return IsWithin(names, place.names);
      }))
    fail("the table is clustered by it. Change that first with ALTER TABLE ... CLUSTER BY");
  RequireUnused(draft, "drop", place);
  RequireMapping(work, "drop", place);
  FollowInStatisticsColumns(draft.metadata.properties, place.names, std::nullopt);
  place.parent.children.erase(place.parent.children.begin() + place.path.back());
}

/// Whether the two differ only in primitive types that widen, and whether any does.
bool HasShapeOrWider(const Type& type, const Type& wanted, bool& widens) {
  if (IsWidening(type, wanted)) return widens = true;
  if (!type.is_nested() || type.kind != wanted.kind) return type == wanted;
  return std::ranges::equal(type.children, wanted.children,
                            [&](const Field& ours, const Field& theirs) {
                              return EqualsIgnoringCase(ours.name, theirs.name) &&
                                     HasShapeOrWider(ours.type, theirs.type, widens);
                            });
}

/// Of a string, INT_MAX if it has no limit.
int DeclaredLength(const Field& field) {
  const std::string declared = TextMetadata(field, column_key::kDeclaredString).value_or("");
  const std::size_t open = declared.find('(') + 1;
  return ParseNumber<int>(std::string_view(declared).substr(open, declared.find(')') - open))
      .value_or(INT_MAX);
}

void ChangeType(const Place& place, const std::string& sql, AlterWork& work) {
  const Field wanted = PlainField({.type = sql});
  Field& field = place.field();
  bool widens = false;
  if (field.type.kind == TypeKind::kVoid) {
    field.type = wanted.type;  // No file has the column.
  } else if (!HasShapeOrWider(field.type, wanted.type, widens) ||
             DeclaredLength(wanted) < DeclaredLength(field)) {
    Fail(ErrorCode::kInvalidSchema,
         "cannot change {} from {} to {}: a type can only be widened, as from integer to long. To "
         "convert the values, replace the table with CREATE OR REPLACE TABLE ... AS SELECT.",
         place.shown,
         TextMetadata(field, column_key::kDeclaredString).value_or(ToString(field.type)),
         Quoted(sql));
  }
  if (field.type.kind == TypeKind::kString) {
    field.metadata.erase(column_key::kDeclaredString);
    field.metadata.insert_range(wanted.metadata);
  }
  if (!widens) return;
  if (!FlagProperty(work.draft.metadata.properties, property::kTypeWidening)) {
    Fail(ErrorCode::kUnsupportedFeature,
         "cannot widen {}: the table does not allow it. Turn that on, which shuts out older "
         "readers, with: ALTER TABLE delta.{} SET TBLPROPERTIES ('{}' = 'true')",
         place.shown, expr::InBackticks(work.transaction.context().location),
         property::kTypeWidening);
  }
  RequireUnused(work.draft, "widen", place);
  if (place.path.size() == 1 && work.draft.IsFloatPartition(field))
    Fail(ErrorCode::kStillInUse,
         "cannot widen {}, a float that partitions the table, since its values would change. "
         "Replace the table instead.",
         place.shown);
  if (IsComputedByTable(field))
    Fail(ErrorCode::kStillInUse,
         "cannot widen {}, whose values the table generates. Replace the table instead.",
         place.shown);
  // From the top, since the change is recorded in the nearest struct field.
  Schema wider = work.draft.schema;
  TypeAt(wider, place.path) = wanted.type;
  WidenField(work.draft.schema.children[place.path[0]], wider.children[place.path[0]].type);
}

void ChangeNullability(const Place& place, bool nullable, AlterWork& work) {
  if (place.field().nullable == nullable) return;
  for (std::size_t depth = 1; depth < place.path.size(); ++depth) {
    if (TypeAt(work.draft.schema, std::span(place.path).first(depth)).kind == TypeKind::kStruct)
      continue;
    Fail(ErrorCode::kInvalidSchema,
         "cannot change NOT NULL on {}, which is inside an array or map.", place.shown);
  }
  place.field().nullable = nullable;
  if (nullable) return;
  const Schema column = Type::Struct({work.draft.schema.children[place.path[0]]});
  work.ReadColumns({place.path[0]}, [&](const BatchPtr& rows) {
    try {
      const Conformer conformer(*rows->schema(), column);
      conformer.RequireStorable(*conformer.Convert(*rows));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConstraintViolated) throw;
      Fail(error.code(),
           "cannot make {} NOT NULL: the table has a row where it is null. Update or delete such "
           "rows first.",
           place.shown);
    }
  });
}

void SyncIdentity(const Place& place, AlterWork& work) {
  Field& field = place.field();
  std::optional<IdentityColumn> identity = IdentityColumn::Of(field);
  if (!identity)
    Fail(ErrorCode::kInvalidArgument, "{} is no identity column. Name one that is.", place.shown);
  work.ReadColumns({place.path[0]}, [&](const BatchPtr& rows) {
    for (const auto value : static_cast<const arrow::Int64Array&>(*rows->column(0))) {
      if (value) identity.value().MovePast(*value, field);
    }
  });
  identity->StoreIn(field);
}

void ChangeDefault(const Place& place, const std::string& sql, AlterWork& work) {
  Field& field = place.field();
  if (place.path.size() > 1 || field.metadata.contains(column_key::kGeneration) ||
      IdentityColumn::Of(field))
    Fail(ErrorCode::kInvalidSchema,
         "{} cannot have a default: only a top-level column that is not generated can.",
         place.shown);
  SetDefault(field, sql, work.transaction.expressions());
}

void ChangeMetadata(const Place& place, const std::string& key, const std::string& text) {
  place.RequireStructField("set metadata on");
  if (IsRuleOfField(key))
    Fail(ErrorCode::kInvalidArgument,
         "the metadata {} decides how {} is read or written, so it cannot be set directly. Choose "
         "another key.",
         Quoted(key), place.shown);
  if (!IsValidUtf8(key) || !IsValidUtf8(text))
    Fail(ErrorCode::kInvalidArgument, "the metadata {} is not UTF-8. Convert it.", Quoted(key));
  place.field().metadata[key] = ToText(text);
}

}  // namespace

void Apply(const alter::AddColumns& request, AlterWork& work) {
  Schema& schema = work.draft.schema;
  RequireColumnCount(schema.children.size() + request.columns.size());
  Json added = Json::array();
  for (const auto& [definition, parent_name, position] : request.columns) {
    if (!definition.nullable || definition.default_value || definition.generated_as ||
        definition.identity) {
      Fail(ErrorCode::kInvalidSchema,
           "the new column {} will be null in the rows that the table has, so it cannot be NOT "
           "NULL, generated or have a default. Add it plain, UPDATE it, then use ALTER COLUMN ... "
           "SET NOT NULL or SET DEFAULT.",
           Quoted(definition.name));
    }
    Type& parent = TypeAt(schema, parent_name ? RequirePath(schema, *parent_name) : ColumnPath());
    if (parent.kind != TypeKind::kStruct) {
      Fail(ErrorCode::kInvalidSchema,
           "cannot add a field to {}, which is {}. Name a struct; one in an array or map is its "
           "element, key or value.",
           Quoted(parent_name.value_or("")), ToString(parent));
    }
    if (parent.Find(definition.name))
      Fail(ErrorCode::kInvalidSchema, "there is already a column {}. Choose another name.",
           Quoted(definition.name));
    Field field = PlainField(definition);
    added.push_back({{"column", FieldJson(field)}});
    if (position.first || position.after)
      added.back()["position"] = position.first ? "FIRST" : "AFTER " + position.after.value();
    InsertField(parent, std::move(field), position);
  }
  work.change.operation = "ADD COLUMNS";
  work.change.parameters["columns"] = ToText(added);
}

void Apply(const alter::DropColumns& request, AlterWork& work) {
  Schema& schema = work.draft.schema;
  std::vector<std::string> dropped;
  for (const std::string& column : request.columns) {
    if (request.if_exists && !FindPath(schema, ParseColumnNames(column, schema))) continue;
    const Place place(schema, column);
    dropped.push_back(NamesToSql(place.names));
    DropColumn(place, work);
  }
  work.change.operation = "DROP COLUMNS";
  work.change.parameters["columns"] = ToText(dropped);
}

void Apply(const alter::RenameColumn& request, AlterWork& work) {
  DefinitionDraft& draft = work.draft;
  const Place place(draft.schema, request.column);
  place.RequireStructField("rename");
  RequireUnused(draft, "rename", place);
  RequireMapping(work, "rename", place);
  if (const Field& column = draft.schema.children[place.path[0]];
      place.path.size() > 1 && column.metadata.contains(column_key::kDeclaredString)) {
    Fail(
        ErrorCode::kUnsupportedFeature,
        "cannot rename {}: the column {} declares lengths of CHAR or VARCHAR by its fields' names. "
        "Add a new column, and copy the values.",
        place.shown, Quoted(column.name));
  }
  place.field().name = request.new_name;
  for (std::string& name : draft.metadata.partition_columns) {
    if (IsWithin({name}, place.names)) name = request.new_name;
  }
  if (draft.clustering) FollowColumn(*draft.clustering, place.names, request.new_name);
  FollowInStatisticsColumns(draft.metadata.properties, place.names, request.new_name);
  work.change.operation = "RENAME COLUMN";
  work.change.parameters = {{"oldColumnPath", NamesToSql(place.names)},
                            {"newColumnPath", NamesToSql(NamesAt(draft.schema, place.path))}};
}

void Apply(const alter::ChangeColumn& request, AlterWork& work) {
  const Place place(work.draft.schema, request.column);
  if (request.type) ChangeType(place, *request.type, work);
  if (request.nullable) ChangeNullability(place, *request.nullable, work);
  if (request.comment) {
    place.RequireStructField("comment on");
    SetTextMetadata(place.field(), column_key::kComment, *request.comment);
  }
  for (const auto& [key, text] : request.metadata) ChangeMetadata(place, key, text);
  if (request.drop_default) place.field().metadata.erase(column_key::kDefault);
  if (request.default_value) ChangeDefault(place, *request.default_value, work);
  if (request.sync_identity) SyncIdentity(place, work);
  work.change.operation = "CHANGE COLUMN";
  work.change.parameters["column"] = ToText(FieldJson(place.field()));
  if (const auto& position = request.position) {
    place.RequireStructField("move");
    if (EqualsIgnoringCase(position->after.value_or(""), place.names.back())) return;
    Field moved = std::move(place.field());
    place.parent.children.erase(place.parent.children.begin() + place.path.back());
    InsertField(place.parent, std::move(moved), *position);
    if (position->first || position->after)
      work.change.parameters["position"] =
          position->first ? "FIRST" : "AFTER " + position->after.value();
  }
}

}  // namespace fluvial
