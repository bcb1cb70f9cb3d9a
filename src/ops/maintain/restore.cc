#include "ops/maintain/restore.h"

#include "base/control.h"
#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "data/file_rows.h"
#include "expr/literals.h"
#include "log/history.h"
#include "log/read_ahead.h"
#include "ops/commit.h"
#include "ops/define/clustering.h"
#include "ops/define/draft.h"
#include "ops/define/new_keys.h"
#include "ops/maintain/repair.h"
#include "ops/maintain/running_vacuum.h"
#include "ops/rows/delete_update.h"
#include "ops/watch.h"
#include "ops/write.h"
#include "protocol/column_metadata.h"
#include "protocol/deletion_vector.h"
#include "protocol/features.h"
#include "protocol/properties.h"
#include "storage/store_router.h"

namespace fluvial {
namespace {

/// Makes `draft` the definition of `source`, but for what must hold across the table's history.
void AdoptDefinition(const TableState& source, const DefinitionPtr& current,
                     DefinitionDraft& draft) {
  const TableDefinition& wanted = *source.definition;
  draft.StartAnew();
  Metadata metadata = wanted.metadata;
  metadata.id = draft.metadata.id;
  metadata.created_millis = draft.metadata.created_millis;
  for (const char* key :
       {property::kInCommitTimestampsSinceTime, property::kInCommitTimestampsSinceVersion,
        property::kProtectedBeforeVersion})
    EraseProperty(metadata.properties, key);
  if (wanted.IsManaged()) EraseProperty(metadata.properties, property::kInCommitTimestamps);
  if (current) KeepLifelongProperties(current->metadata.properties, metadata.properties);
  // Other tables may rely on the keys, so they stay, and the rows must satisfy them.
  CopyKeys(current ? current->metadata.properties : Properties(), metadata.properties);
  draft.metadata = std::move(metadata);
  draft.schema = wanted.schema;
  KeepPrimaryKeyNotNull(draft);
  draft.AdoptFiles(wanted.mapping);
  if (auto clustering = ClusteringOf(source)) draft.clustering = std::move(clustering);
  for (const std::string& feature : FeaturesOf(wanted.protocol)) {
    // A table that has left its catalog does not get back what came with that.
    const bool is_of_catalog =
        wanted.IsManaged() && (feature == kCatalogManaged || feature == "vacuumProtocolCheck" ||
                               feature == "inCommitTimestamp");
    if (feature != "checkpointProtection" && !is_of_catalog &&
        !(current && Supports(current->protocol, feature)))
      draft.features.push_back(feature);
  }
}

/// A number that has been given out may live on elsewhere, so it is not given out again.
void KeepIdentityMarks(const TableDefinition& current, ColumnMapping mapping, Schema& schema) {
  for (Field& column : schema.children) {
    auto identity = IdentityColumn::Of(column);
    for (const Field& newer : current.schema.children) {
      const auto reached =
          IdentityColumn::Of(newer).and_then([](const IdentityColumn& each) { return each.last; });
      const bool is_same = EqualsIgnoringCase(newer.name, column.name) ||
                           PhysicalName(newer, current.mapping) == PhysicalName(column, mapping);
      if (!identity || !reached || !is_same) continue;
      identity->MovePast(*reached, column);
      identity->StoreIn(column);
    }
  }
}

/// The column may have been dropped meanwhile, so the newest version alone does not tell.
void KeepIdentityMarksSince(const TableState& wanted, const TableState& current,
                            const TableLog& log, const Control& control, Schema& schema) {
  if (std::ranges::none_of(schema.children, [](const Field& column) {
        return IdentityColumn::Of(column).has_value();
      }))
    return;
  KeepIdentityMarks(*current.definition, wanted.definition->mapping, schema);
  Protocol protocol = wanted.definition->protocol;
  const std::vector<FileInfo> commits =
      CommitFilesOf(log.context().committer->List(wanted.version + 1), 0);
  const TableContext reading = ReadingAhead(log.context(), commits);
  for (const FileInfo& commit : commits) {
    ReportProgress(control, {.activity = "reading the log"});
    const LogActions actions = ReadCommit(reading, commit, 1);
    protocol = actions.protocol.value_or(protocol);
    if (actions.metadata)
      KeepIdentityMarks(*TableDefinition::Make(protocol, *actions.metadata),
                        wanted.definition->mapping, schema);
  }
}

std::vector<FileAction> ActionsOf(const std::vector<FileRef>& files) {
  return files | std::views::transform(&FileRef::action) | std::ranges::to<std::vector>();
}

/// Enters the removal of the table's files that are not `wanted` in `change`, and returns the
/// wanted ones that the table lacks.
std::vector<FileAction> RemoveAllBut(std::vector<FileAction> wanted, LogTransaction& transaction,
                                     Change& change) {
  const std::int64_t now = transaction.context().environment->NowMillis();
  std::unordered_map<std::string, const FileAction*> lacking;
  for (const FileAction& file : wanted)
    lacking.emplace(LogicalFileId(file.path, file.deletion_vector), &file);
  for (const FileAction& file : ActionsOf(ReadFiles({}, transaction, change))) {
    const auto kept = lacking.extract(LogicalFileId(file.path, file.deletion_vector));
    if (!kept) {
      change.files.push_back(file.AsRemoval(now));
    } else if (kept.mapped()->base_row_id && kept.mapped()->base_row_id != file.base_row_id) {
      // Its ids were dropped or given anew since.
      change.restated_files.emplace_back(*kept.mapped()).data_change = false;
    }
  }
  std::erase_if(wanted, [&](const FileAction& file) {
    return !lacking.contains(LogicalFileId(file.path, file.deletion_vector));
  });
  return wanted;
}

/// Makes sure that these files of an old version are still there, and that they can be added.
/// With `drops_missing` it takes out those whose data file is gone, and returns them.
std::vector<FileAction> PrepareToAdd(const TableContext& owner, Version version,
                                     const TableDefinition& table, const Control& control,
                                     bool drops_missing, std::vector<FileAction>& files) {
  const auto fail = [&](const std::string& location) {
    Fail(ErrorCode::kFileNotFound,
         "version {} needs the file {}, which is gone, most likely by a vacuum. Choose a newer "
         "version; nothing was changed.",
         version, location);
  };
  FileMask is_missing(files.size());
  WatchedFor(files.size(), owner.RequestThreads(), control, "checking files", [&](std::size_t i) {
    FileAction& file = files[i];
    if (const std::string location = ResolveLogPath(owner.location, file.path);
        !owner.store->Stat(location)) {
      if (!drops_missing) fail(location);
      is_missing[i] = 1;
      return;
    }
    if (const auto vector = MissingVectorOf(owner, file)) fail(*vector);
    file.data_change = true;
    if (table.AssignsRowIds()) EnsureRowCount(owner, file);
  });
  std::vector<FileAction> missing;
  for (std::size_t i = 0; FileAction& file : std::exchange(files, {}))
    (is_missing[i++] != 0 ? missing : files).push_back(std::move(file));
  return missing;
}

std::int64_t TotalBytes(std::span<const FileAction> files) {
  return std::ranges::fold_left(files | std::views::transform(&FileAction::size_bytes),
                                std::int64_t{0}, std::plus());
}

}  // namespace

CommitResult RestoreTable(LogTransaction transaction, const RestoreOptions& options) {
  if (options.version.has_value() == options.timestamp.has_value())
    Fail(ErrorCode::kInvalidArgument, "give one version or one time to restore.");
  const StatePtr current = transaction.WritableView();
  const TableContext& context = transaction.context();
  const std::int64_t millis = options.timestamp.value_or(Timestamp()).time_since_epoch().count();
  StatePtr wanted;
  RunWatched(options.control, "reading the log", [&](const Control&) {
    wanted = transaction.log().At(options.version ? *options.version
                                                  : VersionAtTime(transaction.log(), millis));
  });

  Change change{.operation = "RESTORE",
                .parameters = {{"version", std::to_string(wanted->version)}},
                .is_recorded_if_empty = true};
  if (options.timestamp) change.parameters["timestamp"] = FormatMillis(millis);
  DefinitionDraft draft(transaction);
  AdoptDefinition(*wanted, current->definition, draft);
  KeepIdentityMarksSince(*wanted, *current, transaction.log(), options.control, draft.schema);
  const DefinitionPtr table = draft.Finish(change);

  std::vector<FileAction> restored = RemoveAllBut(
      ActionsOf(SelectFiles(*wanted, {}, context.resources.threads)), transaction, change);
  change.revives_files = !restored.empty();
  RequireNoVacuumOf(restored, context, *current);
  const std::vector<FileAction> missing = PrepareToAdd(
      context, wanted->version, *table, options.control, options.ignore_missing_files, restored);
  if (!missing.empty()) {
    change.notices.push_back(
        std::format("the file {}{} is gone, so its rows are not restored.",
                    Quoted(DecodeLogPath(missing[0].path)),
                    missing.size() > 1 ? std::format(" (like {} more)", missing.size() - 1) : ""));
  }
  change.metrics = {{"numRemovedFiles", std::ssize(change.files)},
                    {"removedFilesSize", TotalBytes(change.files)},
                    {"numRestoredFiles", std::ssize(restored)},
                    {"restoredFilesSize", TotalBytes(restored)},
                    {"numOfFilesAfterRestore", wanted->files.totals().files - std::ssize(missing)},
                    {"tableSizeAfterRestore", wanted->files.totals().bytes - TotalBytes(missing)}};
  change.files.append_range(restored);
  return CommitChange(std::move(transaction), std::move(change), options.control);
}

CommitResult CloneTable(LogTransaction transaction, const TableContext& source_context,
                        const TableState& source, const CloneOptions& options) {
  if (source_context.keeper || transaction.context().keeper) {
    Fail(ErrorCode::kUnsupportedFeature,
         "a shallow clone reads another table's files, which a server does not allow. Copy the "
         "rows, with CREATE TABLE ... AS SELECT.");
  }
  if (!MayCreate(transaction, options.if_exists))
    return CommitOperations(std::move(transaction), options.control);
  RequireNoStrayFiles(transaction);
  const DefinitionPtr current = transaction.definition();
  if (current && current->metadata.id == source.definition->metadata.id)
    Fail(ErrorCode::kInvalidArgument,
         "a table cannot be made a clone of itself. To go back to an old version, restore it.");

  Change change{
      .operation = "CLONE",
      .parameters = {{"source", "delta." + expr::InBackticks(UriOf(source_context.location))},
                     {"sourceVersion", std::to_string(source.version)}},
      .is_recorded_if_empty = true};
  DefinitionDraft draft(transaction);
  AdoptDefinition(source, current, draft);
  draft.metadata.name = current ? current->metadata.name : std::nullopt;
  draft.SetProperties(options.properties);
  const DefinitionPtr table = draft.Finish(change);

  std::vector<FileAction> files =
      ActionsOf(SelectFiles(source, {}, source_context.resources.threads));
  PrepareToAdd(source_context, source.version, *table, options.control, /*drops_missing=*/false,
               files);
  for (FileAction& file : files) {
    // A file that comes home must not get a second spelling: other engines would vacuum the first.
    const std::string location = ResolveLogPath(source_context.location, file.path);
    RequireReachable(transaction.context().location, location);
    const std::string home = transaction.context().location + "/";
    file.path =
        location.starts_with(home) ? EncodeLogPath(location.substr(home.size())) : UriOf(location);
    file.default_row_commit_version.reset();
    if (const auto extent = file.deletion_vector
                                ? LocateVector(*file.deletion_vector, source_context.location)
                                : std::nullopt) {
      file.deletion_vector.value().storage_type = "p";
      file.deletion_vector.value().path_or_inline = UriOf(extent->location);
    }
  }
  files = RemoveAllBut(std::move(files), transaction, change);
  change.metrics = {{"numRemovedFiles", std::ssize(change.files)},
                    {"removedFilesSize", TotalBytes(change.files)},
                    {"sourceNumOfFiles", source.files.totals().files},
                    {"sourceTableSize", source.files.totals().bytes},
                    {"numCopiedFiles", 0},
                    {"copiedFilesSize", 0}};
  change.files.append_range(files);
  return CommitChange(std::move(transaction), std::move(change), options.control);
}

}  // namespace fluvial
