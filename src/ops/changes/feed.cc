#include "ops/changes/feed.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include "base/calendar.h"
#include "base/control.h"
#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "log/history.h"
#include "log/json_log.h"
#include "log/read_ahead.h"
#include "ops/changes/change_rows.h"
#include "protocol/arrow_types.h"
#include "protocol/properties.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

struct VersionRange {
  Version first;
  Version last;
};

bool IsBackwards(const ChangesOptions& options) {
  return (options.to_version && options.from_version > options.to_version) ||
         (options.to_timestamp && options.from_timestamp > options.to_timestamp);
}

/// Absent if it has no version, and the options allow that.
std::optional<VersionRange> ResolveRange(const ChangesOptions& options, const LogListing& listing,
                                         const CommitTimes& times, Version newest) {
  if (options.from_version.has_value() == options.from_timestamp.has_value() ||
      (options.to_version && options.to_timestamp))
    Fail(ErrorCode::kInvalidArgument,
         "give one start for the changes, a version or a time, and at most one end.");
  const Version oldest = listing.commits.empty() ? newest + 1
                                                 : std::max(listing.commits.begin()->first,
                                                            listing.oldest_readable().value_or(0));
  VersionRange range{options.from_version.value_or(0), options.to_version.value_or(newest)};
  if (options.from_timestamp) {
    const std::int64_t millis = options.from_timestamp->time_since_epoch().count();
    const bool is_of_oldest = listing.commits.contains(oldest) && times.MillisOf(oldest) == millis;
    range.first = is_of_oldest ? oldest : times.LastUntil(millis - 1).value_or(kNoVersion) + 1;
    if (range.first > newest && !options.allow_out_of_range)
      Fail(ErrorCode::kVersionNotFound,
           "no version was committed at or after {}. Choose an earlier time.",
           FormatMillis(millis));
  }
  if (options.to_timestamp) {
    const std::int64_t millis = options.to_timestamp->time_since_epoch().count();
    range.last = times.LastUntil(millis).value_or(kNoVersion);
    // Versions that were cleaned away may have been in the range.
    if (range.last < oldest && (oldest > 0 || !options.allow_out_of_range))
      Fail(ErrorCode::kVersionNotFound,
           "the log has no version from {} or before. Choose a later time.", FormatMillis(millis));
  }
  if (options.allow_out_of_range) {
    if (IsBackwards(options))
      Fail(ErrorCode::kInvalidArgument,
           "the changes would end before they start. Put the start first.");
    range.last = std::min(range.last, newest);
    if (range.first > range.last && options.to_version.value_or(0) >= 0) return std::nullopt;
  }
  for (const Version version : {range.first, range.last}) {
    if (version >= oldest && version <= newest) continue;
    Fail(ErrorCode::kVersionNotFound,
         "cannot read the changes of version {}: {}. Choose versions from {} to {}.", version,
         version >= 0 && version < oldest ? "the log no longer reaches back that far"
                                          : "there is no such version",
         oldest, newest);
  }
  if (range.first > range.last)
    Fail(ErrorCode::kInvalidArgument,
         "the changes would start at version {} and end at version {}. Put the start first.",
         range.first, range.last);
  return range;
}

/// Whether what was stored as `old` can be read as `type`. Fields may have come and gone.
bool ReadsAs(const Type& old, ColumnMapping old_mapping, const Type& type, ColumnMapping mapping) {
  if (!old.is_nested() || old.kind != type.kind)
    return old.kind == TypeKind::kVoid || old == type || IsWidening(old, type);
  bool shares_a_field = false;
  for (const Field& field : type.children) {
    for (const Field& old_field : old.children) {
      if (!EqualsIgnoringCase(PhysicalName(old_field, old_mapping), PhysicalName(field, mapping)))
        continue;
      if (!ReadsAs(old_field.type, old_mapping, field.type, mapping)) return false;
      shares_a_field = true;
    }
  }
  return shares_a_field;
}

std::set<std::string> PhysicalPartitions(const TableDefinition& table) {
  std::set<std::string> names;
  for (const int column : table.partition_columns)
    names.insert(FoldCase(PhysicalName(table.schema.children[column], table.mapping)));
  return names;
}

/// Every field at every depth, by the names under which files hold it.
void CollectStoredNames(const Type& type, ColumnMapping mapping, const std::string& prefix,
                        std::set<std::string>& names) {
  for (const Field& field : type.children) {
    const std::string name = prefix + FoldCase(PhysicalName(field, mapping));
    names.insert(name);
    CollectStoredNames(field.type, mapping, name + '\0', names);
  }
}

std::set<std::string> StoredNamesOf(const TableDefinition& table) {
  std::set<std::string> names;
  CollectStoredNames(table.schema, table.mapping, "", names);
  return names;
}

/// Spark's merge may rewrite files without changing a row, and then writes no change file.
bool IsIdleMerge(const Json& info) {
  const Json* operation = FindMember(info, "operation");
  const Json* metrics = FindMember(info, "operationMetrics");
  if (operation == nullptr || *operation != "MERGE" || metrics == nullptr) return false;
  return std::ranges::all_of(
      std::array{"numTargetRowsInserted", "numTargetRowsUpdated", "numTargetRowsDeleted"},
      [&](const char* name) {
        const Json* count = FindMember(*metrics, name);
        return count != nullptr && *count == "0";
      });
}

struct FeedFile {
  ChangedFile changed;
  Version version;
  std::int64_t millis;
};

/// Walks the commits of a range, and gathers the files to read.
class FeedPlanner {
 public:
  FeedPlanner(TableLog& log, const LogListing& listing, VersionRange range,
              const TableDefinition& newest, DefinitionPtr last)
      : log_(log),
        listing_(listing),
        range_(range),
        reading_(ReadingAhead(log.context(), CommitFilesOf(listing, range.first, range.last))),
        times_(reading_, listing, newest),
        last_(std::move(last)) {}

  std::vector<FeedFile> Plan(const Control& control) && {
    const VersionRange range = range_;
    DefinitionPtr table = log_.At(range.first)->definition;
    for (Version version = range.first; version <= range.last; ++version) {
      ReportProgress(control, {.activity = "reading the log",
                               .bytes_done = version - range.first,
                               .bytes_total = range.last - range.first + 1});
      if (!listing_.commits.contains(version)) {
        Fail(ErrorCode::kVersionNotFound,
             "cannot read the changes of version {}: its commit is no longer in the log. Start at "
             "a later version.",
             version);
      }
      const LogActions actions =
          ReadCommit(reading_, listing_.commits.at(version), reading_.resources.threads);
      const DefinitionPtr before = version == range.first && actions.metadata &&
                                           version > listing_.oldest_readable().value_or(0)
                                       ? log_.At(version - 1)->definition
                                       : table;
      if (actions.protocol || actions.metadata)
        table = TableDefinition::Make(actions.protocol.value_or(table->protocol),
                                      actions.metadata.value_or(table->metadata));
      if (!FlagProperty(table->metadata.properties, property::kChangeDataFeed)) {
        Fail(ErrorCode::kChangesUnavailable,
             "cannot read the changes of version {}: the table's change data feed was off. Set the "
             "property {} to true, and read from that version on.",
             version, property::kChangeDataFeed);
      }
      AddCommit(version, actions, *before, *table);
    }
    return std::move(files_);
  }

 private:
  void AddCommit(Version version, const LogActions& actions, const TableDefinition& before,
                 const TableDefinition& after) {
    std::vector<ChangedFile> changed = ChangedFilesOf(actions.files);
    const bool removes = std::ranges::any_of(changed, [](const ChangedFile& each) {
      return each.before || each.file.files->kind(each.file.row) == FileActionKind::kRemove;
    });
    if (actions.metadata && (removes || !files_.empty()))
      RequireNamesKeepMeaning(before, after, actions, version);
    if (changed.empty()) return;
    const FileInfo& commit = listing_.commits.at(version);
    if (removes &&
        IsIdleMerge(ReadCommitInfo(*reading_.store, reading_.LogFile(commit.name), commit.size)))
      return;
    RequireReadable(after, version);
    if (removes) RequireReadable(before, version);
    if (removes && !after.partition_columns.empty()) FindPartitionsOfRemoved(changed, version);
    const std::int64_t millis = times_.MillisOf(version);
    for (ChangedFile& file : changed) files_.push_back({std::move(file), version, millis});
  }

  /// Old files are read by the last version's stored names, so none may come to mean another
  /// column.
  void RequireNamesKeepMeaning(const TableDefinition& before, const TableDefinition& after,
                               const LogActions& actions, Version version) {
    const std::set<std::string> old_names = StoredNamesOf(before);
    const std::set<std::string> names = StoredNamesOf(after);
    const bool is_mapped = after.mapping != ColumnMapping::kNone;
    const bool removes_files = std::ranges::any_of(actions.files, [](const FileBatchPtr& files) {
      return std::ranges::any_of(
          std::views::iota(std::int64_t{0}, files->size()),
          [&](std::int64_t row) { return files->kind(row) == FileActionKind::kRemove; });
    });
    const bool is_remapped = is_mapped != (before.mapping != ColumnMapping::kNone) &&
                             (removes_files || names != old_names);
    const bool reuses_name =
        !is_mapped && std::ranges::any_of(names, [this](const std::string& name) {
          return gone_names_.contains(name);
        });
    if (is_remapped || reuses_name) {
      Fail(ErrorCode::kChangesUnavailable,
           "cannot read the changes across version {}, which changed how files name the table's "
           "columns. Read the versions before and after it separately.",
           version);
    }
    std::ranges::set_difference(old_names, names, std::inserter(gone_names_, gone_names_.end()));
  }

  void RequireReadable(const TableDefinition& table, Version version) const {
    if (PhysicalPartitions(table) == PhysicalPartitions(*last_) &&
        ReadsAs(table.schema, table.mapping, last_->schema, last_->mapping))
      return;
    Fail(ErrorCode::kChangesUnavailable,
         "cannot read the changes of version {}: the table's schema or partitioning was replaced "
         "then or later. Read the versions before and after that separately.",
         version);
  }

  /// Old writers gave a removed file nothing but its path.
  void FindPartitionsOfRemoved(std::vector<ChangedFile>& changed, Version version) const {
    std::unordered_map<std::string, ChangedFile*> bare;
    for (ChangedFile& each : changed) {
      const FileAction action = each.file.action();
      if (action.kind == FileActionKind::kRemove && action.partition_values.empty())
        bare[DecodeLogPath(action.path)] = &each;
    }
    if (bare.empty()) return;
    std::string lines;
    std::vector<ChangedFile*> found;
    for (const FileRef& live : SelectFiles(*log_.At(version - 1), {}, 1)) {
      const auto wanted = bare.extract(DecodeLogPath(live.files->path(live.row)));
      if (!wanted) continue;
      (lines += live.action().AsRemoval(0).ToJsonLine()) += '\n';
      found.push_back(wanted.mapped());
    }
    if (!bare.empty()) {
      FailDamagedLog(log_.context().LogFile(CommitName(version)),
                     "it removes the unknown file " + Quoted(bare.begin()->first));
    }
    const auto completed =
        ChangedFilesOf(ParseJsonLog(std::move(lines), CommitName(version), 1).files);
    for (std::size_t i = 0; i < found.size(); ++i) *found[i] = completed[i];
  }

  TableLog& log_;
  const LogListing& listing_;
  VersionRange range_;
  TableContext reading_;
  CommitTimes times_;
  DefinitionPtr last_;
  std::vector<FeedFile> files_;
  std::set<std::string> gone_names_;
};

/// Older rows may be from before NOT NULL was set.
DefinitionPtr AllowingNulls(const TableDefinition& table) {
  const auto view = std::make_shared<TableDefinition>(table);
  for (Field& column : view->schema.children) column = AsNullable(std::move(column));
  return view;
}

ArrowSchemaPtr FeedSchema(const DefinitionPtr& table) {
  Schema schema = WithChangeType(table)->schema;
  schema.children.push_back({"_commit_version", {TypeKind::kLong}});
  schema.children.push_back({"_commit_timestamp", {TypeKind::kTimestamp}});
  return ToArrowSchema(schema);
}

/// Readers that follow a table ask for its last few versions, again and again, and those need only
/// the end of the log. Times need all of it, and so do the messages for a range that is wrong.
LogListing ListForChanges(const TableLog& log, const ChangesOptions& options, Version newest) {
  const Version first = std::min(options.from_version.value_or(0), newest);
  const bool is_refused =
      IsBackwards(options) ||
      (!options.allow_out_of_range && std::max(options.from_version, options.to_version) > newest);
  if (first <= 0 || options.to_timestamp || is_refused) return log.ListAll();
  RecentLog recent = ListRecent(log.context(), newest - first + 1);
  const bool suffices =
      recent.timed_from == 0 ||
      (recent.timed_from <= first && recent.listing.oldest_readable().value_or(INT64_MAX) < first);
  return suffices ? std::move(recent.listing) : log.ListAll();
}

}  // namespace

std::unique_ptr<BatchSource> ReadChangeFeed(TableLog& log, const ChangesOptions& options) {
  const StatePtr newest = log.Latest();
  const LogListing listing = ListForChanges(log, options, newest->version);
  const CommitTimes times(log.context(), listing, *newest->definition);
  const auto resolved = ResolveRange(options, listing, times, newest->version);
  if (!resolved) return SourceOfBatches(FeedSchema(AllowingNulls(*newest->definition)), {});
  const VersionRange range = *resolved;
  const DefinitionPtr table =
      AllowingNulls(*(range.last == newest->version ? newest : log.At(range.last))->definition);
  std::vector<FeedFile> files =
      FeedPlanner(log, listing, range, *newest->definition, table).Plan(options.control);
  std::vector<FileRef> to_read;
  to_read.reserve(files.size());
  for (const FeedFile& file : files) to_read.push_back(file.changed.file);

  const ArrowSchemaPtr schema = FeedSchema(table);
  auto run = [context = log.context(), table, schema, files = std::move(files)](
                 const ScanTask& task, const BatchHandler& handle) {
    const FeedFile& file = files[task.file_index];
    ReadChangedRows(context, table, file.changed, task, [&](const BatchPtr& rows) {
      std::vector<ArrayPtr> columns = rows->columns();
      for (const std::int64_t value : {file.version, file.millis * kMicrosPerMilli}) {
        const auto scalar = Unwrap(
            arrow::MakeScalar(schema->field(static_cast<int>(columns.size()))->type(), value));
        columns.push_back(Unwrap(arrow::MakeArrayFromScalar(*scalar, rows->num_rows())));
      }
      return handle(arrow::RecordBatch::Make(schema, rows->num_rows(), std::move(columns)));
    });
  };
  return StreamTasks(log.context(), schema, std::move(to_read), std::move(run), "reading",
                     options.control);
}

}  // namespace fluvial
