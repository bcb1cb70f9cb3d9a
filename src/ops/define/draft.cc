#include "ops/define/draft.h"

#include <algorithm>

#include "base/text.h"
#include "base/work_queue.h"
#include "data/file_rows.h"
#include "data/scan.h"
#include "ops/define/clustering.h"
#include "ops/define/column_users.h"
#include "ops/define/new_keys.h"
#include "protocol/column_metadata.h"
#include "protocol/features.h"
#include "protocol/properties.h"
#include "protocol/schema_json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

void RequireCompatibleFeatures(const TableDefinition& table, const TableState& before) {
  const Properties& properties = table.metadata.properties;
  for (const char* name : {kChangeTypeColumn, "_commit_version", "_commit_timestamp"}) {
    if (!table.HasChangeFeed() || !table.schema.Find(name)) continue;
    Fail(ErrorCode::kInvalidSchema,
         "a table with a change feed cannot have a column {}, since the feed adds one. Rename it.",
         Quoted(name));
  }
  const bool has_vectors =
      table.WritesDeletionVectors() || before.files.totals().deletion_vectors > 0;
  if (FlagProperty(properties, property::kManifests) &&
      (has_vectors || table.mapping != ColumnMapping::kNone)) {
    Fail(ErrorCode::kInvalidArgument,
         "a table with {} cannot have deletion vectors or column mapping, which readers of "
         "manifests do not know. Choose one or the other.",
         property::kManifests);
  }
}

void AddNotices(const DefinitionPtr& before, const TableDefinition& after,
                std::vector<std::string>& notices) {
  if (after.mapping == ColumnMapping::kNone) {
    std::vector<std::string> names = NamesNeedingColumnMapping(after.schema);
    const auto known =
        before ? NamesNeedingColumnMapping(before->schema) : std::vector<std::string>();
    std::erase_if(names,
                  [&](const std::string& name) { return std::ranges::contains(known, name); });
    if (!names.empty()) {
      notices.push_back(std::format(
          "the column name {}{} is kept as typed. Spark can alter a table with such names only if "
          "it has the property {}=name, which some other readers do not support.",
          Quoted(names[0]), names.size() > 1 ? std::format(" (and {} more)", names.size() - 1) : "",
          property::kColumnMappingMode));
    }
  }
  if (before && before->protocol != after.protocol) {
    notices.push_back(
        std::format("the table's protocol is now reader version {} and writer version {} "
                    "(features: {}), which older engines may refuse.",
                    after.protocol.reader_version, after.protocol.writer_version,
                    Join(FeaturesOf(after.protocol))));
  }
}

/// A stored expression's struct is matched to its column by position, so neither may change shape.
void RequireStoredValuesStillFit(const Schema& before, const Schema& after) {
  const auto is_reshaped = [&](const Field& old) {
    const auto index = after.Find(old.name);
    return index && old.type.is_nested() &&
           ToString(old.type) != ToString(after.children[*index].type);
  };
  for (const Field& old : before.children) {
    const auto index = after.Find(old.name);
    for (const char* key : {column_key::kDefault, column_key::kGeneration}) {
      const auto sql = TextMetadata(old, key);
      if (!sql || !index || !old.type.is_nested() ||
          TextMetadata(after.children[*index], key) != sql)
        continue;
      const auto is_read_and_reshaped = [&](const Field& other) {
        return key == column_key::kGeneration && is_reshaped(other) && Mentions(*sql, {other.name});
      };
      if (!is_reshaped(old) && std::ranges::none_of(before.children, is_read_and_reshaped))
        continue;
      Fail(ErrorCode::kStillInUse,
           "this change of fields would no longer let column {} take its values from {}. {}.",
           Quoted(old.name), Quoted(*sql),
           key == column_key::kDefault ? "Drop that default first" : "Replace the table instead");
    }
  }
}

bool TracksRows(const DefinitionPtr& table) {
  return table && table->IsActive("rowTracking", property::kRowTracking);
}

void CopyProperty(const char* key, const Properties& from, Properties& to) {
  EraseProperty(to, key);
  if (const auto value = TextProperty(from, key)) to[key] = *value;
}

}  // namespace

void FailWithoutCatalog(const TableContext& context) {
  Fail(ErrorCode::kUnsupportedFeature,
       "{} is opened by its path, and the feature 'catalogManaged' needs a catalog. Give the table "
       "a name in one (--catalog), and open it by that.",
       context.location);
}

void KeepLifelongProperties(const Properties& current, Properties& properties) {
  for (const char* key :
       {property::kInCommitTimestamps, property::kInCommitTimestampsSinceTime,
        property::kInCommitTimestampsSinceVersion, property::kProtectedBeforeVersion})
    CopyProperty(key, current, properties);
  // An id is never given out twice.
  if (NumberProperty(current, property::kMaxColumnId) >
          NumberProperty(properties, property::kMaxColumnId) &&
      TextProperty(properties, property::kColumnMappingMode))
    CopyProperty(property::kMaxColumnId, current, properties);
}

DefinitionDraft::DefinitionDraft(LogTransaction& transaction)
    : transaction_(transaction),
      state_(transaction.view()),
      keeps_files_(state_->definition != nullptr) {
  const DefinitionPtr& current = state_->definition;
  if (!current) {
    Environment& environment = *transaction.context().environment;
    metadata = {.id = environment.NewUuid(), .created_millis = environment.NowMillis()};
    return;
  }
  metadata = current->metadata;
  schema = current->schema;
  files_mapping_ = current->mapping;
  clustering = ClusteringOf(*state_);
}

void DefinitionDraft::StartAnew() {
  const Properties current = std::move(metadata.properties);
  metadata = {.id = metadata.id, .created_millis = metadata.created_millis};
  if (state_->definition && state_->definition->mapping != ColumnMapping::kNone)
    CopyProperty(property::kColumnMappingMode, current, metadata.properties);
  KeepLifelongProperties(current, metadata.properties);
  schema.children.clear();
  if (clustering) clustering->clear();
  keeps_files_ = false;
  files_mapping_.reset();
}

bool DefinitionDraft::IsFloatPartition(const Field& column) const {
  return column.type.kind == TypeKind::kFloat &&
         std::ranges::any_of(metadata.partition_columns, [&](const std::string& name) {
           return EqualsIgnoringCase(name, column.name);
         });
}

void DefinitionDraft::Evolve(const Schema& incoming) {
  schema = MergeSchemas(schema, incoming);
  if (!FlagProperty(metadata.properties, property::kTypeWidening)) return;
  for (const Field& given : incoming.children) {
    Field& column = schema.children[RequireColumn(schema, given.name)];
    // Stored SQL could mean something else for another type.
    const bool is_fixed =
        IsComputedByTable(column) || UserOfColumn(schema, metadata.properties, {column.name});
    if (!is_fixed && !IsFloatPartition(column)) WidenField(column, given.type);
  }
}

void DefinitionDraft::SetProperties(const Properties& requested) {
  // What the table has already stays as it is spelled, even if only another engine could set it.
  Properties changed = requested;
  std::erase_if(changed, [this](const auto& entry) {
    return HasProperty(metadata.properties, entry.first, entry.second);
  });
  for (const auto& [key, value] : ValidateProperties(changed)) {
    // Another engine may have spelled one of Delta's keys in another letter case.
    if (key.starts_with("delta.")) EraseProperty(metadata.properties, key);
    metadata.properties[key] = value;
  }
  const std::string mode = TextProperty(requested, property::kColumnMappingMode).value_or("none");
  sets_mapping_ |= files_mapping_ == ColumnMapping::kNone && !EqualsIgnoringCase(mode, "none");
}

void DefinitionDraft::MapColumns() {
  Properties& properties = metadata.properties;
  const DefinitionPtr& current = state_->definition;
  const std::string mode =
      FoldCase(TextProperty(properties, property::kColumnMappingMode).value_or("none"));
  const ColumnMapping before = files_mapping_.value_or(ColumnMapping::kNone);
  const ColumnMapping after = mode == "name" ? ColumnMapping::kName
                              : mode == "id" ? ColumnMapping::kId
                                             : ColumnMapping::kNone;
  const bool switching = files_mapping_ && after != before;
  if (switching && before == ColumnMapping::kNone && !sets_mapping_) {
    // A mode that the protocol left without effect must not come to life unasked.
    EraseProperty(properties, property::kColumnMappingMode);
    return;
  }
  if (switching && (before != ColumnMapping::kNone || after != ColumnMapping::kName)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot become {} on this table, whose files would no longer be found. It can only go "
         "from none to name, and back with ALTER TABLE ... DROP FEATURE columnMapping.",
         property::kColumnMappingMode, Quoted(mode));
  }
  if (after == ColumnMapping::kNone) return;
  std::int64_t max_id = NumberProperty(properties, property::kMaxColumnId).value_or(0);
  if (current) {
    ForEachField(current->schema, [&](const Field& field) {
      max_id = std::max<std::int64_t>(max_id, FieldId(field, current->mapping).value_or(0));
    });
  }
  AssignColumnMapping(schema, max_id, /*keep_names=*/switching,
                      *transaction_.context().environment);
  properties[property::kMaxColumnId] = std::to_string(max_id);
}

bool DefinitionDraft::IsManaged() const {
  return state_->is_managed() || std::ranges::contains(features, kCatalogManaged) ||
         TextProperty(metadata.properties, property::kFeaturePrefix + std::string(kCatalogManaged));
}

void DefinitionDraft::SettleManagement() {
  if (!IsManaged() && transaction_.has_siblings()) {
    Fail(ErrorCode::kUnsupportedFeature,
         "an external table cannot be created inside a transaction. Create it before, or give it "
         "TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported').");
  }
  if (!IsManaged()) return;
  if (!transaction_.context().manager) FailWithoutCatalog(transaction_.context());
  Properties& properties = metadata.properties;
  if (!state_->is_managed()) {
    EraseProperty(properties, property::kInCommitTimestamps);
    properties[property::kInCommitTimestamps] = "true";
    // Spark asks for it.
    features.emplace_back("vacuumProtocolCheck");
  }
  if (!FlagProperty(properties, property::kInCommitTimestamps)) {
    Fail(ErrorCode::kStillInUse, "a managed table needs {} to be true. Leave it as it is.",
         property::kInCommitTimestamps);
  }
  RequireKeyColumns(schema, properties);
}

void DefinitionDraft::SettleFeatureProperties() {
  Properties& properties = metadata.properties;
  if (!FlagProperty(properties, property::kInCommitTimestamps)) {
    EraseProperty(properties, property::kInCommitTimestampsSinceTime);
    EraseProperty(properties, property::kInCommitTimestampsSinceVersion);
  }
  if (!FlagProperty(properties, property::kRowTracking)) return;
  EraseProperty(properties, property::kRowTrackingSuspended);
  for (const auto& [key, prefix] : {std::pair{property::kRowIdColumn, "_row-id-col-"},
                                    {property::kRowVersionColumn, "_row-commit-version-col-"}}) {
    if (!TextProperty(properties, key))
      properties[key] = prefix + transaction_.context().environment->NewUuid();
  }
}

/// The commit gives ids to the files that it adds, so those without are added again.
void DefinitionDraft::BackfillRowIds(Change& change) const {
  const TableContext& context = transaction_.context();
  change.reads.emplace_back();
  std::vector<FileAction>& files = change.restated_files;
  for (const FileRef& file : SelectFiles(*state_, {}, context.resources.threads)) {
    FileAction action = file.action();
    action.data_change = false;
    if (!action.base_row_id || !action.default_row_commit_version)
      files.push_back(std::move(action));
  }
  ParallelFor(files.size(), context.RequestThreads(),
              [&](std::size_t i) { EnsureRowCount(context, files[i]); });
}

DefinitionPtr DefinitionDraft::Finish(Change& change) {
  const DefinitionPtr& current = state_->definition;
  const bool is_untouched = current && schema == current->schema && metadata == current->metadata &&
                            features.empty() && !sets_mapping_ &&
                            clustering == ClusteringOf(*state_);
  if (is_untouched) return current;

  // Another writer may have made the table wider than we would.
  if (const std::size_t fields = FieldCount(schema);
      !current || fields > FieldCount(current->schema))
    RequireColumnCount(fields);
  ValidateSchema(schema, metadata.partition_columns);
  if (keeps_files_) RequireStoredValuesStillFit(current->schema, schema);
  for (std::string& name : metadata.partition_columns)
    name = schema.children[RequireColumn(schema, name)].name;
  for (const ColumnNames& names : ParseColumnList(
           TextProperty(metadata.properties, property::kStatisticsColumns).value_or("")))
    RequirePath(schema, names);
  MapColumns();
  SettleManagement();
  SettleFeatureProperties();
  if (clustering && !clustering->empty()) features.emplace_back("clustering");
  for (const std::string& feature : features)
    metadata.properties[property::kFeaturePrefix + feature] = "supported";
  Protocol protocol =
      RequiredProtocol(current ? current->protocol : Protocol(), schema, metadata.properties);
  metadata.schema_json =
      current && schema == current->schema ? current->metadata.schema_json : SchemaToJson(schema);
  const bool is_same = current && protocol == current->protocol && metadata == current->metadata;
  DefinitionPtr table = is_same ? current : TableDefinition::Make(std::move(protocol), metadata);

  RequireCompatibleFeatures(*table, keeps_files_ ? *state_ : TableState());
  if (Supports(table->protocol, "clustering")) {
    if (!table->partition_columns.empty() && (!clustering || clustering->empty())) {
      Fail(ErrorCode::kInvalidSchema,
           "a table that is or was clustered cannot be partitioned. Leave the partitioning out, or "
           "use a new table: an old, partitioned version can be cloned to one.");
    }
    DomainMetadata domain =
        ClusteringDomain(*table, clustering.value_or(std::vector<ColumnNames>()));
    const auto old = state_->domains.find(kClusteringDomain);
    if (old == state_->domains.end() || old->second.configuration != domain.configuration)
      change.domains.push_back(std::move(domain));
  }
  if (keeps_files_ && TracksRows(table) && !TracksRows(current)) BackfillRowIds(change);
  if (!is_same) change.definition = table;
  AddNotices(current, *table, change.notices);
  return table;
}

}  // namespace fluvial
