#include "ops/maintain/vacuum.h"

#include "base/control.h"
#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "data/data_files.h"
#include "log/checkpoint.h"
#include "log/read_ahead.h"
#include "ops/commit.h"
#include "ops/maintain/link_targets.h"
#include "ops/maintain/running_vacuum.h"
#include "ops/watch.h"
#include "protocol/deletion_vector.h"
#include "protocol/features.h"
#include "protocol/partition_values.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

constexpr std::size_t kDeletesPerStep = 1000;
constexpr std::string_view kLogFolderName = "_delta_log";

std::string_view LastPart(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsNamedAsTableFile(std::string_view path) {
  const std::string_view name = LastPart(path);
  return name.ends_with(".parquet") ||
         (name.starts_with("deletion_vector_") && name.ends_with(".bin"));
}

bool IsHiddenFromVacuum(std::string_view name, const TableDefinition& table) {
  const auto is_its_folder = [&](const std::string& column) {
    const std::string folder = PartitionFolder({{column, ""}});
    return name.starts_with(folder.substr(0, folder.size() - 1));
  };
  return IsHiddenName(name) && name != "_change_data" && name != kLogFolderName &&
         std::ranges::none_of(table.metadata.partition_columns, is_its_folder);
}

/// The files of this table: not its log, not those of tables that lie in its folder, and neither
/// links nor what they lead to.
std::vector<FileInfo> ListOwnFiles(const TableContext& context, const TableDefinition& table,
                                   const Control& control) {
  std::vector<FileInfo> files =
      context.store->ListTree(context.location, [&](std::string_view name) {
        CheckStop(control);
        return IsHiddenFromVacuum(name, table);
      });
  std::set<std::string> foreign = {std::string(kLogFolderName) + "/"};
  LinkTargets linked(context);
  linked.Follow(context.LogFile(kSidecarFolder));
  const std::string inner_log = std::format("/{}/", kLogFolderName);
  for (const FileInfo& file : files) {
    if (file.is_link) linked.Follow(context.location + "/" + file.name);
    if (const auto end = (file.name + "/").find(inner_log); end != std::string::npos)
      foreign.insert(file.name.substr(0, end + 1));
  }
  std::erase_if(files, [&](const FileInfo& file) {
    for (auto end = file.name.find('/'); end != std::string::npos;
         end = file.name.find('/', end + 1)) {
      if (foreign.contains(file.name.substr(0, end + 1))) return true;
    }
    return file.is_link || linked.Covers(file.name);
  });
  return files;
}

/// What the log says of the files in the table's folder.
class FileReferences {
 public:
  FileReferences(const TableLog& log, const TableState& state, const std::vector<FileInfo>& listed,
                 std::int64_t cutoff_millis, const Control& control)
      : table_(log.context().location),
        cutoff_millis_(cutoff_millis),
        control_(control),
        linked_(log.context()) {
    for (const FileInfo& file : listed) listed_.insert(file.name);
    for (const FileSet::Segment& segment : state.files.segments()) {
      for (std::int64_t row = 0; row < segment.files->size(); ++row) {
        if ((*segment.current)[row] != 0) Add(*segment.files, row);
      }
    }
    // Checkpoints forget a removed file after the table's own retention.
    const std::int64_t remembered_since =
        log.context().environment->NowMillis() -
        DeletedFileRetentionMillis(state.definition->metadata.properties);
    if (cutoff_millis + 1000 < remembered_since) AddRemovalsInCommits(log);
  }

  void KeepFilesOf(const TableState& version) {
    version.files.ForEachLive(
        {}, 1, [this](const FileBatchPtr& files, std::int64_t row) { Add(*files, row); });
  }

  bool WasRemoved(const std::string& path) const { return expired_.contains(path); }

  bool IsNeeded(const FileInfo& file) const {
    return file.modified_millis > cutoff_millis_ || needed_.contains(file.name) ||
           needed_names_.contains(std::string(LastPart(file.name))) || linked_.Covers(file.name);
  }

  /// One that the table needs in its own folder, if there is any.
  std::optional<std::string> MissingFile(Store& store) const {
    for (const std::string& location : unlisted_live_) {
      CheckStop(control_);
      if (!store.Stat(location)) return location;
    }
    return std::nullopt;
  }

  /// Whether the table once had it, or a writer of the table might have left it.
  bool IsTableFile(const std::string& path) const {
    return IsNamedAsTableFile(path) || WasRemoved(path);
  }

 private:
  void AddRemovalsInCommits(const TableLog& log) {
    std::vector<FileInfo> commits = CommitFilesOf(log.ListAll(), 0);
    std::erase_if(commits,
                  [&](const FileInfo& commit) { return commit.modified_millis <= cutoff_millis_; });
    const TableContext reading = ReadingAhead(log.context(), commits);
    for (const FileInfo& commit : commits) {
      for (const FileBatchPtr& files : ReadCommit(reading, commit, 1).files) {
        for (std::int64_t row = 0; row < files->size(); ++row) {
          if (files->kind(row) == FileActionKind::kRemove) Add(*files, row);
        }
      }
    }
  }

  void Add(const FileBatch& files, std::int64_t row) {
    CheckStop(control_);
    const bool is_live = files.kind(row) == FileActionKind::kAdd;
    const bool is_needed = is_live || files.time_millis(row) > cutoff_millis_;
    AddLocation(ResolveLogPath(table_, files.path(row)), is_needed, is_live);
    if (const auto vector = files.deletion_vector(row)) {
      if (const auto extent = LocateVector(*vector, table_))
        AddLocation(extent->location, is_needed, is_live);
    }
  }

  void AddLocation(const std::string& location, bool is_needed, bool is_live) {
    const std::string path =
        location.starts_with(table_ + "/") ? location.substr(table_.size() + 1) : "";
    if (listed_.contains(path)) {
      (is_needed ? needed_ : expired_).insert(path);
    } else if (is_needed) {
      // It may be one of the listed files by another way, such as a link or a second mount.
      needed_names_.emplace(LastPart(location));
      linked_.Follow(location);
      if (is_live && !path.empty()) unlisted_live_.push_back(location);
    }
  }

  std::string table_;
  std::int64_t cutoff_millis_;
  const Control& control_;
  LinkTargets linked_;
  std::vector<std::string> unlisted_live_;
  std::unordered_set<std::string_view> listed_;
  std::unordered_set<std::string> needed_;
  std::unordered_set<std::string> needed_names_;
  std::unordered_set<std::string> expired_;
};

std::int64_t RetentionMillis(const VacuumOptions& options, std::int64_t of_table) {
  const std::int64_t millis = options.retention ? options.retention->count() : of_table;
  if (millis < 0) Fail(ErrorCode::kInvalidArgument, "the retention is negative. Give 0 or more.");
  if (millis >= of_table || options.force) return millis;
  constexpr double kHourMillis = 3'600'000;
  Fail(ErrorCode::kInvalidArgument,
       "a retention of {} hours is below the table's {} hours, so running readers and writers "
       "could lose their files. If there are none, force it (--force); or lower the property {}.",
       static_cast<double>(millis) / kHourMillis, static_cast<double>(of_table) / kHourMillis,
       property::kDeletedFileRetention);
}

VacuumResult ExpiredFiles(TableLog& log, const TableState& state,
                          const std::vector<FileInfo>& listed, std::int64_t cutoff_millis,
                          const VacuumOptions& options, const Control& control) {
  RequireCheckpointable(state.definition->protocol);
  FileReferences references(log, state, listed, cutoff_millis, control);
  for (const Version version : options.keep_versions) references.KeepFilesOf(*log.At(version));
  VacuumResult result{.notices = state.notices};
  // A leftover may then be that very file, if its name was changed here or in the log.
  const auto missing =
      options.unlisted_files ? references.MissingFile(*log.context().store) : std::nullopt;
  if (missing) {
    result.notices.push_back(std::format(
        "the table's file {} is missing, so files that the log does not know are left alone. Look "
        "for the damage (fluvial verify).",
        *missing));
  }
  std::vector<std::string> strangers;
  for (const FileInfo& file : listed) {
    if (references.IsNeeded(file)) continue;
    if ((!options.unlisted_files || missing) && !references.WasRemoved(file.name)) continue;
    const bool is_ours = references.IsTableFile(file.name);
    (is_ours ? result.files : strangers).push_back(file.name);
    if (is_ours) result.bytes += file.size;
  }
  if (!strangers.empty()) {
    result.notices.push_back(std::format(
        "{}{} is no file of a Delta table, and is left alone.", Quoted(strangers[0]),
        strangers.size() > 1 ? std::format(" (like {} more)", strangers.size() - 1) : ""));
  }
  return result;
}

std::int64_t FolderCount(const std::vector<FileInfo>& files) {
  std::set<std::string_view> folders = {""};
  for (const FileInfo& file : files) {
    for (auto end = file.name.find('/'); end != std::string::npos;
         end = file.name.find('/', end + 1))
      folders.insert(std::string_view(file.name).substr(0, end));
  }
  return std::ssize(folders);
}

TransactionOptions WithoutAppVersions(TransactionOptions options) {
  options.app_version.reset();
  options.more_app_versions.clear();
  return options;
}

/// It changes nothing, so no other commit is a reason to give up, unless the options say so.
void RecordInHistory(const std::shared_ptr<TableLog>& log, const TransactionOptions& options,
                     const Control& control, Change change) {
  change.is_recorded_if_empty = true;
  while (true) {
    try {
      CommitChange(LogTransaction(log, options), change, control);
      return;
    } catch (const Error& error) {
      if (!error.is_conflict() || error.code() == ErrorCode::kTooManyRetries) throw;
    }
  }
}

}  // namespace

void DeleteTableFiles(const TableContext& context) {
  std::vector<std::string> paths;
  for (FileInfo& file : ListOwnFiles(context, TableDefinition(), {})) {
    if (IsNamedAsTableFile(file.name)) paths.push_back(std::move(file.name));
  }
  context.store->Delete(context.location, paths);
  if (context.IsLink(context.LogFolder())) return;
  paths.clear();
  for (const FileInfo& file :
       context.store->ListTree(context.LogFolder(), [](std::string_view) { return false; }))
    paths.push_back(std::format("{}/{}/{}", LastPart(context.location), kLogFolderName, file.name));
  // From the folder above, so that the table's own goes too if that empties it.
  if (const std::string above(ParentOf(context.location)); !above.empty()) {
    context.store->Delete(above, paths);
    return;
  }
  for (std::string& path : paths) path.erase(0, path.find('/') + 1);
  context.store->Delete(context.location, paths);
}

VacuumResult VacuumTable(const std::shared_ptr<TableLog>& log, const VacuumOptions& options,
                         TransactionOptions transaction, const StatePtr& base) {
  const TableContext& context = log->context();
  LogTransaction start(log, transaction);
  log->RequireFollows(*start.view(), base);
  if (!start.definition()) FailNoTable(context);
  if (start.is_repeat()) return {};
  if (context.keeper) return context.keeper->VacuumTable(options, transaction);
  const std::int64_t default_millis =
      DeletedFileRetentionMillis(start.definition()->metadata.properties);
  const std::int64_t retention_millis = RetentionMillis(options, default_millis);
  const std::int64_t cutoff_millis = context.environment->NowMillis() - retention_millis;
  std::vector<FileInfo> listed;
  RunWatched(options.control, "listing files", [&](const Control& control) {
    listed = ListOwnFiles(context, *start.definition(), control);
  });
  VacuumResult result;
  const auto judge_by = [&](const TableState& newest) {
    RunWatched(options.control, "choosing files", [&](const Control& control) {
      result = ExpiredFiles(*log, newest, listed, cutoff_millis, options, control);
    });
  };
  // The log is read after the folder, so that a file which is committed meanwhile is known.
  const StatePtr state = log->Latest();
  judge_by(*state);
  CheckStop(options.control);
  if (options.dry_run) return result;

  Properties parameters = {{"retentionCheckEnabled", options.force ? "false" : "true"},
                           {kDefaultRetentionParameter, std::to_string(default_millis)}};
  if (options.retention) parameters[kGivenRetentionParameter] = std::to_string(retention_millis);
  RecordInHistory(
      log, WithoutAppVersions(transaction), options.control,
      {kVacuumStart,
       parameters,
       {{"numFilesToDelete", std::ssize(result.files)}, {"sizeOfDataToDelete", result.bytes}}});
  transaction.max_retries.reset();

  std::int64_t deleted = 0;
  const auto record_end = [&](const char* status, const TransactionOptions& with) {
    try {
      RecordInHistory(
          log, with, {},
          {kVacuumEnd,
           {{"status", status}},
           {{"numDeletedFiles", deleted}, {"numVacuumedDirectories", FolderCount(listed)}}});
    } catch (const Error& error) {
      result.notices.push_back(
          std::format("the files are deleted, but the history does not say so: {}", error.what()));
    }
  };
  try {
    // A restore may have brought old files back.
    if (const StatePtr newer = log->Latest(); newer->version != state->version + 1)
      judge_by(*newer);
    for (const auto some : std::span(result.files) | std::views::chunk(kDeletesPerStep)) {
      ReportProgress(
          options.control,
          {.activity = "deleting", .bytes_done = deleted, .bytes_total = std::ssize(result.files)});
      context.store->Delete(context.location, some);
      deleted += std::ssize(some);
    }
  } catch (...) {
    record_end("FAILED", WithoutAppVersions(transaction));
    throw;
  }
  record_end("COMPLETED", transaction);
  return result;
}

}  // namespace fluvial
