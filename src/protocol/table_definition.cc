#include "protocol/table_definition.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/column_metadata.h"
#include "protocol/features.h"
#include "protocol/properties.h"
#include "protocol/schema_json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

constexpr std::int64_t kDefaultIndexedColumns = 32;

ColumnMapping MappingOf(const Protocol& protocol, const Properties& properties) {
  const std::string mode =
      FoldCase(TextProperty(properties, property::kColumnMappingMode).value_or("none"));
  if (mode == "none" || (protocol.reader_version != 2 && !Supports(protocol, "columnMapping"))) {
    return ColumnMapping::kNone;
  }
  if (mode == "name") return ColumnMapping::kName;
  if (mode == "id") return ColumnMapping::kId;
  Fail(ErrorCode::kUnsupportedFeature,
       "the table has the columnMapping mode {}. Fluvial knows none, name and id.", Quoted(mode));
}

void RequireKnownTypeChanges(const Field& field) {
  const auto changes = field.metadata.find(column_key::kTypeChanges);
  if (changes == field.metadata.end()) return;
  for (const Json& change : ParseJson(changes->second)) {
    const auto from = RequiredMember<std::string>(change, "fromType");
    const auto to = RequiredMember<std::string>(change, "toType");
    const auto from_type = ParsePrimitiveType(from);
    const auto to_type = ParsePrimitiveType(to);
    if (from_type && to_type && IsWidening(*from_type, *to_type)) continue;
    Fail(ErrorCode::kUnsupportedFeature,
         "column {} was changed from {} to {}, which is no typeWidening that Fluvial knows. Read "
         "the table with the engine that changed it.",
         Quoted(field.name), Quoted(from), Quoted(to));
  }
}

void AppendLeaves(const Type& type, ColumnPath& path, std::vector<ColumnPath>& leaves) {
  if (type.kind != TypeKind::kStruct) {
    leaves.push_back(path);
    return;
  }
  for (int i = 0; i < std::ssize(type.children); ++i) {
    path.push_back(i);
    AppendLeaves(type.children[i].type, path, leaves);
    path.pop_back();
  }
}

bool StartsWithNames(const Schema& schema, const ColumnPath& path,
                     const std::vector<std::string>& names) {
  if (names.size() > path.size()) return false;
  for (std::size_t depth = 0; depth < names.size(); ++depth) {
    if (!EqualsIgnoringCase(FieldAt(schema, std::span(path).first(depth + 1)).name, names[depth]))
      return false;
  }
  return true;
}

}  // namespace

DefinitionPtr TableDefinition::Make(Protocol protocol, Metadata metadata) {
  RequireReadable(protocol);
  if (!EqualsIgnoringCase(metadata.provider, "parquet")) {
    Fail(ErrorCode::kUnsupportedFeature,
         "the table's data files are {}, and Fluvial reads only Parquet.",
         Quoted(metadata.provider));
  }
  auto definition = std::make_shared<TableDefinition>();
  definition->schema = ParseSchema(metadata.schema_json);
  definition->mapping = MappingOf(protocol, metadata.properties);
  ForEachField(definition->schema, RequireKnownTypeChanges);
  for (const std::string& name : metadata.partition_columns) {
    const auto column = definition->schema.Find(name);
    if (!column)
      Fail(ErrorCode::kCorruptLog, "the partition column {} is not in the schema", Quoted(name));
    definition->partition_columns.push_back(*column);
  }
  definition->protocol = std::move(protocol);
  definition->metadata = std::move(metadata);
  return definition;
}

bool TableDefinition::IsPartitionColumn(int column) const {
  return std::ranges::contains(partition_columns, column);
}

bool TableDefinition::IsActive(std::string_view feature, std::string_view property) const {
  return Supports(protocol, feature) && FlagProperty(metadata.properties, property);
}

bool TableDefinition::IsManaged() const { return Supports(protocol, kCatalogManaged); }

bool TableDefinition::HasInCommitTimestamps() const {
  return IsActive("inCommitTimestamp", property::kInCommitTimestamps);
}

bool TableDefinition::HasChangeFeed() const {
  return IsActive("changeDataFeed", property::kChangeDataFeed);
}

bool TableDefinition::WritesDeletionVectors() const {
  return IsActive("deletionVectors", property::kDeletionVectors);
}

bool TableDefinition::AssignsRowIds() const {
  return Supports(protocol, "rowTracking") &&
         !FlagProperty(metadata.properties, property::kRowTrackingSuspended);
}

std::vector<ColumnPath> TableDefinition::IndexedColumns() const {
  std::vector<ColumnPath> leaves;
  ColumnPath root;
  AppendLeaves(schema, root, leaves);
  std::erase_if(leaves, [&](const ColumnPath& leaf) {
    return IsPartitionColumn(leaf[0]) || leaf[0] >= visible_columns();
  });
  if (const auto chosen = TextProperty(metadata.properties, property::kStatisticsColumns)) {
    const auto columns = ParseColumnList(*chosen);
    std::erase_if(leaves, [&](const ColumnPath& leaf) {
      return std::ranges::none_of(
          columns, [&](const auto& names) { return StartsWithNames(schema, leaf, names); });
    });
  } else {
    const std::int64_t count = NumberProperty(metadata.properties, property::kIndexedColumnCount)
                                   .value_or(kDefaultIndexedColumns);
    if (count >= 0 && count < std::ssize(leaves)) leaves.resize(count);
  }
  // These count toward the limit, as in Spark, but have no bounds.
  std::erase_if(leaves, [&](const ColumnPath& leaf) {
    const Type& type = FieldAt(schema, leaf).type;
    return type.is_nested() || type.kind == TypeKind::kVariant || type.kind == TypeKind::kVoid;
  });
  return leaves;
}

DefinitionPtr WithRowIds(const DefinitionPtr& table) {
  if (!table->IsActive("rowTracking", property::kRowTracking)) return table;
  const auto view = std::make_shared<TableDefinition>(*table);
  for (const char* key : {property::kRowIdColumn, property::kRowVersionColumn}) {
    const auto name = TextProperty(table->metadata.properties, key);
    if (!name)
      Fail(ErrorCode::kCorruptLog,
           "the table tracks rows, but lacks the property {}. Restore the log from a backup.", key);
    view->schema.children.push_back({*name, {TypeKind::kLong}});
  }
  view->hidden_columns = 2;
  view->has_row_ids = true;
  return view;
}

DefinitionPtr WithChangeType(const DefinitionPtr& table) {
  const auto view = std::make_shared<TableDefinition>(*table);
  view->schema.children.push_back({kChangeTypeColumn, {TypeKind::kString}});
  view->hidden_columns = 1;
  return view;
}

}  // namespace fluvial
