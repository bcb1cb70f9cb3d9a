#include "ops/changes/feed.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include "base/calendar.h"
#include "base/control.h"
#include "base/error.h"
#include "base/text.h"
#include "log/history.h"
#include "log/read_ahead.h"
#include "ops/changes/feed_rules.h"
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
    const bool removes = std::ranges::any_of(changed, &ChangedFile::removes);
    if (actions.metadata && (removes || !files_.empty()))
      RequireNamesKeepMeaning(before, after, actions, version);
    if (changed.empty()) return;
    if (removes && IsIdleMerge(reading_, listing_.commits.at(version))) return;
    RequireReadable(after, version);
    if (removes) RequireReadable(before, version);
    if (removes && !after.partition_columns.empty())
      FindPartitionsOfRemoved(log_, changed, version);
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

  TableLog& log_;
  const LogListing& listing_;
  VersionRange range_;
  TableContext reading_;
  CommitTimes times_;
  DefinitionPtr last_;
  std::vector<FeedFile> files_;
  std::set<std::string> gone_names_;
};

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

FeedPlan PlanChangeFeed(TableLog& log, const ChangesOptions& options) {
  const StatePtr newest = log.Latest();
  const LogListing listing = ListForChanges(log, options, newest->version);
  const CommitTimes times(log.context(), listing, *newest->definition);
  const auto resolved = ResolveRange(options, listing, times, newest->version);
  if (!resolved) return {AllowingNulls(*newest->definition), {}};
  const VersionRange range = *resolved;
  const DefinitionPtr table =
      AllowingNulls(*(range.last == newest->version ? newest : log.At(range.last))->definition);
  return {table,
          FeedPlanner(log, listing, range, *newest->definition, table).Plan(options.control)};
}

std::optional<Version> FirstVersionOfChanges(TableLog& log, const ChangesOptions& options) {
  const StatePtr newest = log.Latest();
  const LogListing listing = ListForChanges(log, options, newest->version);
  const CommitTimes times(log.context(), listing, *newest->definition);
  return ResolveRange(options, listing, times, newest->version).transform([](VersionRange range) {
    return range.first;
  });
}

DefinitionPtr AllowingNulls(const TableDefinition& table) {
  const auto view = std::make_shared<TableDefinition>(table);
  for (Field& column : view->schema.children) column = AsNullable(std::move(column));
  return view;
}

Schema FeedColumns(const DefinitionPtr& table) {
  Schema schema = WithChangeType(table)->schema;
  schema.children.push_back({"_commit_version", {TypeKind::kLong}});
  schema.children.push_back({"_commit_timestamp", {TypeKind::kTimestamp}});
  return schema;
}

ArrowSchemaPtr FeedSchema(const DefinitionPtr& table) { return ToArrowSchema(FeedColumns(table)); }

void RunFeedTask(const TableContext& context, const DefinitionPtr& table, const FeedFile& file,
                 const ScanTask& task, const BatchHandler& handle) {
  const ArrowSchemaPtr schema = FeedSchema(table);
  ReadChangedRows(context, table, file.changed, task, [&](const BatchPtr& rows) {
    std::vector<ArrayPtr> columns = rows->columns();
    for (const std::int64_t value : {file.version, file.millis * kMicrosPerMilli}) {
      const auto scalar =
          Unwrap(arrow::MakeScalar(schema->field(static_cast<int>(columns.size()))->type(), value));
      columns.push_back(Unwrap(arrow::MakeArrayFromScalar(*scalar, rows->num_rows())));
    }
    return handle(arrow::RecordBatch::Make(schema, rows->num_rows(), std::move(columns)));
  });
}

std::unique_ptr<BatchSource> StreamFeed(const TableContext& context, FeedPlan plan,
                                        const Control& control) {
  std::vector<FileRef> to_read;
  to_read.reserve(plan.files.size());
  for (const FeedFile& file : plan.files) to_read.push_back(file.changed.file);
  const ArrowSchemaPtr schema = FeedSchema(plan.table);
  auto run = [context, plan = std::move(plan)](const ScanTask& task, const BatchHandler& handle) {
    RunFeedTask(context, plan.table, plan.files[task.file_index], task, handle);
  };
  return StreamTasks(context, schema, std::move(to_read), std::move(run), "reading", control);
}

std::unique_ptr<BatchSource> ReadChangeFeed(TableLog& log, const ChangesOptions& options) {
  return StreamFeed(log.context(), PlanChangeFeed(log, options), options.control);
}

}  // namespace fluvial
