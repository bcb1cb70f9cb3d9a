#include "ops/maintain/drop_feature.h"

#include "base/error.h"
#include "base/text.h"
#include "data/row_rules.h"
#include "log/checkpoint.h"
#include "log/log_cleanup.h"
#include "log/row_tracking.h"
#include "log/table_manager.h"
#include "ops/commit.h"
#include "ops/define/clustering.h"
#include "ops/define/draft.h"
#include "ops/maintain/rewrite.h"
#include "protocol/column_metadata.h"
#include "protocol/features.h"
#include "protocol/keys.h"
#include "protocol/properties.h"
#include "protocol/schema_json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

constexpr std::int64_t kTruncatedHistoryMillis = 24 * 3'600'000;
/// Spark's number. A reader that passes over a checkpoint or two still starts after the feature.
constexpr int kBarrierCheckpoints = 3;
constexpr std::string_view kProtection = "checkpointProtection";

struct DroppableFeature {
  std::string_view name;
  /// The properties that switch it on, or that mean nothing without it.
  std::array<const char*, 4> properties{};
};

constexpr auto kDroppableFeatures = std::to_array<DroppableFeature>({
    {kCatalogManaged,
     {property::kInCommitTimestamps, property::kInCommitTimestampsSinceTime,
      property::kInCommitTimestampsSinceVersion}},
    {"checkConstraints"},
    {kProtection},
    {"columnMapping", {property::kColumnMappingMode, property::kMaxColumnId}},
    {"deletionVectors", {property::kDeletionVectors}},
    {"domainMetadata"},
    {"inCommitTimestamp",
     {property::kInCommitTimestamps, property::kInCommitTimestampsSinceTime,
      property::kInCommitTimestampsSinceVersion}},
    {"rowTracking",
     {property::kRowTracking, property::kRowTrackingSuspended, property::kRowIdColumn,
      property::kRowVersionColumn}},
    {"typeWidening", {property::kTypeWidening}},
    {"typeWidening-preview", {property::kTypeWidening}},
    {"v2Checkpoint", {property::kCheckpointPolicy}},
    {"vacuumProtocolCheck"},
});

const DroppableFeature& RequireDroppable(std::string_view name, const Protocol& protocol) {
  std::vector<std::string> present;
  for (const DroppableFeature& feature : kDroppableFeatures) {
    if (!Supports(protocol, feature.name)) continue;
    if (EqualsIgnoringCase(feature.name, name)) return feature;
    present.emplace_back(feature.name);
  }
  const bool is_there = std::ranges::any_of(FeaturesOf(protocol), [&](const std::string& each) {
    return EqualsIgnoringCase(each, name);
  });
  Fail(is_there ? ErrorCode::kUnsupportedFeature : ErrorCode::kInvalidArgument,
       "{} {}. Of the table's features, {}.",
       is_there ? "Delta has no way to drop the feature" : "the table does not have the feature",
       Quoted(name),
       present.empty() ? "none can be dropped" : "these can be dropped: " + Join(present));
}

void RequireUnused(std::string_view feature, const TableDefinition& table) {
  const auto fail = [&](const std::string& why) {
    Fail(ErrorCode::kStillInUse, "cannot drop the feature {}: {}.", feature, why);
  };
  const Properties constraints = ConstraintsOf(table.metadata.properties);
  if (feature == "checkConstraints" && !constraints.empty())
    fail("the table has the constraint " + Quoted(constraints.begin()->first) +
         ". Drop that first");
  if (table.IsManaged() && (feature == "inCommitTimestamp" || feature == "vacuumProtocolCheck"))
    fail("a managed table needs it");
  for (const char* user : {"rowTracking", "clustering"}) {
    if (feature == "domainMetadata" && Supports(table.protocol, user))
      fail(std::format("the feature {} needs it", user));
  }
  const std::vector<std::string> names = NamesNeedingColumnMapping(table.schema);
  if (feature == "columnMapping" && table.mapping != ColumnMapping::kNone && !names.empty())
    fail("the column name " + Quoted(names[0]) + " needs it. Rename that first");
}

void EraseFieldMetadata(Type& type, std::string_view key_prefix) {
  for (Field& field : type.children) {
    std::erase_if(field.metadata,
                  [&](const auto& entry) { return entry.first.starts_with(key_prefix); });
    EraseFieldMetadata(field.type, key_prefix);
  }
}

class FeatureDrop {
 public:
  FeatureDrop(std::shared_ptr<TableLog> log, const DropFeatureOptions& options,
              TransactionOptions transaction, const Protocol& protocol)
      : log_(std::move(log)),
        options_(options),
        transaction_(std::move(transaction)),
        feature_(RequireDroppable(options.feature, protocol)) {}

  CommitResult Run(LogTransaction first) const {
    if (options_.truncate_history && feature_.name != kProtection)
      Fail(ErrorCode::kInvalidArgument,
           "the history can stay when {} is dropped. Leave out TRUNCATE HISTORY; later it can drop "
           "{}.",
           feature_.name, kProtection);
    if (feature_.name == kCatalogManaged) return LeaveCatalog(std::move(first));
    // A stale base fails here, before any history is deleted.
    RemoveTraces(std::move(first));
    if (feature_.name == kProtection) RequireHistoryTruncated();
    try {
      return Finish();
    } catch (const Error& error) {
      Fail(error.code(),
           "the feature {} is switched off but may not be dropped yet, so run this again. The last "
           "step failed: {}",
           feature_.name, error.what());
    }
  }

 private:
  /// Delta has no such step. Ours is one commit, which the catalog ratifies like any other, so no
  /// writer of the old kind can follow it.
  CommitResult LeaveCatalog(LogTransaction transaction) const {
    const DefinitionPtr table = transaction.WritableView()->definition;
    if (!log_->context().manager) FailWithoutCatalog(log_->context());
    // From here on storage has the only copy of the log.
    log_->context().manager->RebuildLog({.control = options_.control});
    Change change{.operation = "DROP FEATURE", .parameters = {{"featureName", kCatalogManaged}}};
    for (const Key& key : KeysOf(*table))
      change.notices.push_back(key.Described() +
                               " is dropped, since only a catalog can enforce it.");
    Metadata metadata = WithoutTraces(*table)->metadata;
    CopyKeys({}, metadata.properties);
    Protocol protocol = table->protocol;
    for (const char* feature : {kCatalogManaged, "inCommitTimestamp", "vacuumProtocolCheck"})
      protocol = WithoutFeature(protocol, feature);
    change.definition = TableDefinition::Make(std::move(protocol), std::move(metadata));
    CommitResult result = CommitChange(std::move(transaction), std::move(change), options_.control);
    try {
      // So that other readers need not replay the versions that they would refuse.
      WriteCheckpoint(log_->context(), *log_->At(result.version));
    } catch (const Error& error) {
      result.notices.push_back(std::format(
          "the table is external, but other engines may refuse it until `fluvial checkpoint` has "
          "been run on its name. That failed: {}",
          error.what()));
    }
    return result;
  }

  /// These steps are short, and follow a commit, so only the callback can end them.
  CommitResult Finish() const {
    const bool protects = IsReaderFeature(feature_.name) && feature_.name != "vacuumProtocolCheck";
    for (int i = 0; protects && i < kBarrierCheckpoints; ++i) {
      CommitChange(LogTransaction(log_, transaction_),
                   {.operation = "Empty Commit", .is_recorded_if_empty = true},
                   {.on_progress = options_.control.on_progress});
      WriteCheckpoint(log_->context(), *log_->Latest());
    }
    CommitResult result = LowerProtocol(protects);
    if (protects) WriteCheckpoint(log_->context(), *log_->At(result.version));
    return result;
  }

  void RequireHistoryTruncated() const {
    const StatePtr state = log_->Latest();
    if (options_.truncate_history) CleanLog(*log_, *state, kTruncatedHistoryMillis);
    const LogListing listing = log_->ListAll();
    const Version protected_before =
        NumberProperty(state->definition->metadata.properties, property::kProtectedBeforeVersion)
            .value_or(0);
    if (listing.commits.empty() || listing.commits.begin()->first >= protected_before) return;
    Fail(ErrorCode::kStillInUse,
         "cannot drop the feature {}: the log still has versions before {}, which it protects. {}.",
         kProtection, protected_before,
         options_.truncate_history ? "Try again 24 hours after that version"
                                   : "Add TRUNCATE HISTORY to delete them");
  }

  /// The table as it is, without what the feature put in its metadata.
  DefinitionPtr WithoutTraces(const TableDefinition& table) const {
    Metadata metadata = table.metadata;
    for (const char* key : feature_.properties) {
      if (key != nullptr) EraseProperty(metadata.properties, key);
    }
    Schema schema = table.schema;
    if (feature_.name == "columnMapping") EraseFieldMetadata(schema, "delta.columnMapping.");
    if (feature_.name.starts_with("typeWidening"))
      EraseFieldMetadata(schema, column_key::kTypeChanges);
    if (schema != table.schema) metadata.schema_json = SchemaToJson(schema);
    return TableDefinition::Make(table.protocol, std::move(metadata));
  }

  /// The change that leaves the table without a trace of the feature, but for files to rewrite.
  Change CleanUp(const TableState& state, std::vector<FileRef>& to_rewrite) const {
    const TableDefinition& table = *state.definition;
    RequireUnused(feature_.name, table);
    Change change;
    const DefinitionPtr clean = WithoutTraces(table);
    if (clean->schema != table.schema) change.reads.emplace_back();
    if (clean->metadata != table.metadata) change.definition = clean;
    // With another schema the files differ too: in their columns' names, or their types.
    for (const FileRef& file : SelectFiles(state, {}, 1)) {
      if (clean->schema != table.schema ||
          (feature_.name == "deletionVectors" && file.files->deletion_vector(file.row)))
        to_rewrite.push_back(file);
    }
    if (const auto clustering = ClusteringOf(state); clustering && clean->mapping != table.mapping)
      change.domains.push_back(ClusteringDomain(*clean, *clustering));
    for (const auto& [name, domain] : state.domains) {
      if (feature_.name == "domainMetadata")
        change.domains.push_back({name, domain.configuration, /*removed=*/true});
    }
    return change;
  }

  void RemoveTraces(LogTransaction transaction) const {
    transaction.RecordDefinitionRead();
    const StatePtr state = transaction.WritableView();
    std::vector<FileRef> files;
    Change change = CleanUp(*state, files);
    change.operation = feature_.name == "columnMapping" ? "REMOVE COLUMN MAPPING"
                       : files.empty()                  ? "UNSET TBLPROPERTIES"
                                                        : "REORG";
    NewFiles created(log_->context().store);
    if (!files.empty()) {
      Rewrite{.from = state->definition,
              .to = change.definition ? change.definition : state->definition,
              .control = options_.control}
          .Run(transaction.context(), ByPartition(files), change, created);
    }
    CommitChange(std::move(transaction), std::move(change), std::move(created), options_.control);
  }

  CommitResult LowerProtocol(bool protects) const {
    LogTransaction transaction(log_, transaction_);
    const StatePtr state = transaction.WritableView();
    std::vector<FileRef> files;
    Change change = CleanUp(*state, files);
    if (change.definition || !change.domains.empty() || !files.empty())
      Fail(ErrorCode::kMetadataChanged, "another writer used the feature meanwhile.");
    change.reads.emplace_back();
    change.operation = "DROP FEATURE";
    change.parameters = {{"featureName", std::string(feature_.name)},
                         {"truncateHistory", options_.truncate_history ? "true" : "false"}};

    Protocol protocol = state->definition->protocol;
    Metadata metadata = state->definition->metadata;
    if (protects || feature_.name == kProtection)
      EraseProperty(metadata.properties, property::kProtectedBeforeVersion);
    if (protects) {
      protocol = WithFeatures(protocol, std::array{std::string(kProtection)});
      metadata.properties[property::kProtectedBeforeVersion] = std::to_string(state->version + 1);
    }
    change.definition =
        TableDefinition::Make(WithoutFeature(protocol, feature_.name), std::move(metadata));
    if (feature_.name == "rowTracking") ForgetRowIds(*state, change);
    return CommitChange(std::move(transaction), std::move(change),
                        {.on_progress = options_.control.on_progress});
  }

  /// Ids that stayed would be given out again if rows were ever tracked anew.
  static void ForgetRowIds(const TableState& state, Change& change) {
    if (const auto mark = state.domains.find(kRowTrackingDomain); mark != state.domains.end())
      change.domains.push_back({mark->first, mark->second.configuration, /*removed=*/true});
    for (const FileRef& file : SelectFiles(state, {}, 1)) {
      FileAction& action = change.restated_files.emplace_back(file.action());
      action.data_change = false;
      action.base_row_id.reset();
      action.default_row_commit_version.reset();
    }
  }

  std::shared_ptr<TableLog> log_;
  const DropFeatureOptions& options_;
  TransactionOptions transaction_;
  const DroppableFeature& feature_;
};

}  // namespace

CommitResult DropTableFeature(const std::shared_ptr<TableLog>& log,
                              const DropFeatureOptions& options, TransactionOptions transaction,
                              const StatePtr& base) {
  // These would make all steps but the first look like repeats.
  transaction.app_version.reset();
  transaction.more_app_versions.clear();
  LogTransaction first(log, transaction, base);
  const DefinitionPtr table = first.definition();
  if (!table) FailNoTable(log->context());
  return FeatureDrop(log, options, std::move(transaction), table->protocol).Run(std::move(first));
}

}  // namespace fluvial
