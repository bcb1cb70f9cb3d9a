#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "api/internals.h"
#include "base/text.h"
#include "base/uri.h"
#include "bridge/foreign_files.h"
#include "bridge/log_access.h"
#include "data/file_rows.h"
#include "data/row_rules.h"
#include "log/json_log.h"
#include "ops/commit.h"
#include "ops/define/draft.h"
#include "ops/define/new_columns.h"
#include "ops/given_rules.h"
#include "ops/maintain/rewrite.h"
#include "ops/rows/delete_update.h"
#include "ops/write.h"
#include "protocol/field_metadata.h"
#include "protocol/properties.h"
#include "protocol/schema_rules.h"

namespace fluvial::bridge {
namespace {

/// Order, letter case, NOT NULL and metadata aside.
bool HasSameColumns(const Type& table, const Type& given) {
  if (!table.is_nested() || table.kind != given.kind) return table == given;
  return table.children.size() == given.children.size() &&
         std::ranges::all_of(given.children, [&](const Field& field) {
           const auto index = table.Find(field.name);
           return index && HasSameColumns(table.children[*index].type, field.type);
         });
}

class FileCommitPlan {
 public:
  FileCommitPlan(LogTransaction& transaction, const FileCommit& request)
      : transaction_(transaction),
        context_(transaction.context()),
        request_(request),
        current_(transaction.definition()) {}

  Change Make() && {
    table_ = Define();
    std::vector<FileChange> given = request_.files;
    std::erase_if(given, [](const FileChange& file) { return file.is_removal; });
    if (!given.empty()) {
      RequireTakesForeignFiles(*table_);
      adds_ = CheckedAdds(context_, *table_, given, request_.table.control);
    }
    if (current_) {
      for (const FileRef& file : SelectFiles(*transaction_.view(), {}, context_.resources.threads))
        live_.emplace(LocationOfFile(file.files->path(file.row)), file);
    }
    if (overwrites()) RemoveOverwritten();
    for (const FileChange& file : request_.files) {
      if (file.is_removal) RemoveNamed(file);
    }
    SettleRepeatedAdds();
    SettleDataChange();
    Describe();
    change_.files = removals_ | std::views::values | std::ranges::to<std::vector>();
    change_.files.append_range(adds_);
    return std::move(change_);
  }

 private:
  bool overwrites() const { return request_.mode == WriteMode::kOverwrite; }

  std::string LocationOfFile(std::string_view log_path) const {
    return ResolveLogPath(context_.location, log_path);
  }

  DefinitionPtr Define() {
    const CreateOptions& options = request_.table;
    DefinitionDraft draft(transaction_);
    const Schema schema =
        options.schema_json       ? WithoutImpliedNotNull(ParseGivenSchema(*options.schema_json))
        : options.columns.empty() ? draft.schema
                                  : DefineColumns(options.columns, transaction_.expressions());
    std::vector<std::string>& partitions = draft.metadata.partition_columns;
    const bool has_columns = HasSameColumns(draft.schema, schema);
    const bool has_partitions =
        options.partition_by.empty() ||
        std::ranges::equal(options.partition_by, partitions, EqualsIgnoringCase);
    if (!current_ || !has_columns || !has_partitions) {
      if (current_ && (!overwrites() || request_.replace_where))
        Fail(ErrorCode::kSchemaMismatch,
             "the table is {}, partitioned by {}, and {} given differ. Give its own, or overwrite "
             "the whole table.",
             ToString(draft.schema), partitions.empty() ? "nothing" : Join(partitions),
             has_columns ? "the partition columns" : "the columns");
      change_.replaces_schema = current_ != nullptr;
      if (!has_columns) draft.schema = WithCheckedRules(schema, transaction_.expressions());
      partitions = options.partition_by;
    }
    if (options.name) draft.metadata.name = options.name;
    if (options.comment) draft.metadata.description = options.comment;
    draft.SetProperties(options.properties);
    DefinitionPtr table = draft.Finish(change_);
    // The constraints outlive the columns, and no write would pass one that has lost its own.
    if (!has_columns) RulesOf(*table, transaction_.expressions());
    return table;
  }

  void Remove(const FileRef& file, bool data_change) {
    FileAction removal = file.action().AsRemoval(context_.environment->NowMillis());
    removal.data_change = data_change;
    std::string location = LocationOfFile(removal.path);
    removals_.try_emplace(std::move(location), std::move(removal));
  }

  void RemoveOverwritten() {
    FileSelector chosen;
    if (request_.replace_where) {
      chosen = ChosenPartitions(transaction_, request_.replace_where);
      std::string lines;
      for (const FileAction& file : adds_) (lines += file.ToJsonLine()) += '\n';
      for (const FileBatchPtr& files : ParseJsonLog(std::move(lines), "(the new files)", 1).files) {
        FileMask inside(files->size(), 1);
        chosen(*files, inside);
        const auto outside = std::ranges::find(inside, 0);
        if (outside == inside.end()) continue;
        Fail(
            ErrorCode::kConstraintViolated,
            "{} is outside the partitions to overwrite, {}. Leave it out, or widen that condition.",
            Quoted(files->path(outside - inside.begin())), Quoted(*request_.replace_where));
      }
    }
    for (const FileRef& file : ReadFiles(chosen, transaction_, change_)) Remove(file, true);
  }

  void RemoveNamed(const FileChange& file) {
    // Callers have the path as it is on disk, or as AddActions gave it.
    auto found =
        live_.find(file.path.starts_with('/') ? file.path : context_.location + "/" + file.path);
    if (found == live_.end()) found = live_.find(LocationOfFile(file.path));
    if (found == live_.end())
      Fail(ErrorCode::kInvalidArgument,
           "cannot remove {}, which is not one of the table's files. Check the path.",
           Quoted(file.path));
    Remove(found->second, file.data_change);
    named_removals_.insert(found->first);
  }

  /// One commit must not both add and remove a file, since its lines have no order.
  void SettleRepeatedAdds() {
    std::unordered_set<std::string> seen;
    for (const FileAction& file : adds_) {
      const std::string location = LocationOfFile(file.path);
      const auto fail = [&](ErrorCode code, std::string_view why) {
        Fail(code, "cannot add {}: {}.", Quoted(DecodeLogPath(file.path)), why);
      };
      if (!seen.insert(location).second || named_removals_.contains(location))
        fail(ErrorCode::kInvalidArgument, "the commit names it twice. Name it once");
      if (!live_.contains(location)) continue;
      const auto removal = removals_.find(location);
      if (removal == removals_.end())
        fail(ErrorCode::kInvalidArgument, "the table has it already. Write new rows to a new file");
      if (table_->HasChangeFeed())
        fail(
            ErrorCode::kUnsupportedFeature,
            "the table has it already, and its changeDataFeed could not tell the old rows from the "
            "new. Write them to a new file");
      if (removal->second.path != file.path || removal->second.deletion_vector) {
        fail(ErrorCode::kInvalidArgument,
             "the table has it with a deletion vector, or under another spelling. Copy it to a new "
             "file");
      }
      removals_.erase(removal);
    }
  }

  /// Streams, appendOnly and conflict checks all pass over a commit that claims to change no data.
  /// Files that only move rows about have as many as those that they replace.
  void SettleDataChange() {
    std::vector<FileAction*> files;
    for (FileAction& file : removals_ | std::views::values) files.push_back(&file);
    for (FileAction& file : adds_) files.push_back(&file);
    const auto changes_data = [](const FileAction* file) { return file->data_change; };
    if (std::ranges::all_of(files, changes_data)) return;
    // Rows that are moved would have to keep their ids.
    if (!overwrites() && std::ranges::none_of(files, changes_data) &&
        !table_->IsActive("rowTracking", property::kRowTracking) && RowsGained() == 0)
      return;
    for (FileAction* file : files) file->data_change = true;
    change_.notices.emplace_back(
        "the commit does more than move rows between files, so all its files count as a change of "
        "data.");
  }

  std::int64_t RowsGained() const {
    std::int64_t rows = 0;
    for (const FileAction& file : adds_) rows += RowCountOf(context_, file);
    for (const auto& [location, removal] : removals_) {
      rows -= RowCountOf(context_, live_.at(location).action());
      if (removal.deletion_vector) rows += removal.deletion_vector->cardinality;
    }
    return rows;
  }

  void Describe() {
    constexpr std::array kModes = {"Append", "Overwrite", "Overwrite", "ErrorIfExists", "Ignore"};
    change_.operation = current_ ? "WRITE" : "CREATE TABLE";
    change_.parameters = {{"mode", kModes.at(std::to_underlying(request_.mode))},
                          {"partitionBy", ToText(table_->metadata.partition_columns)}};
    if (request_.replace_where) change_.parameters["predicate"] = *request_.replace_where;
    change_.metrics = {{"numFiles", std::ssize(adds_)},
                       {"numOutputRows", 0},
                       {"numOutputBytes", 0},
                       {"numRemovedFiles", std::ssize(removals_)}};
    for (const FileAction& file : adds_) {
      change_.metrics["numOutputRows"] += RowCountOf(context_, file);
      change_.metrics["numOutputBytes"] += file.size_bytes;
    }
    change_.yields_creation = request_.mode == WriteMode::kAppend;
    change_.is_recorded_if_empty = true;
    change_.adds_foreign_files = true;
  }

  LogTransaction& transaction_;
  const TableContext& context_;
  const FileCommit& request_;
  const DefinitionPtr current_;
  DefinitionPtr table_;
  Change change_;
  std::vector<FileAction> adds_;
  // These are by location.
  std::unordered_map<std::string, FileRef> live_;
  std::map<std::string, FileAction> removals_;
  std::unordered_set<std::string> named_removals_;
};

/// Whether there is anything to do.
bool MayCommitFiles(LogTransaction& transaction, const FileCommit& commit) {
  if (commit.mode == WriteMode::kOverwritePartitions ||
      (commit.replace_where && commit.mode != WriteMode::kOverwrite))
    Fail(ErrorCode::kInvalidArgument,
         "to replace partitions by files, give the mode overwrite and a condition for them.");
  if (!commit.table.constraints.empty() || !commit.table.cluster_by.empty())
    Fail(ErrorCode::kUnsupportedFeature,
         "constraints and clustering cannot come with files. Add them to the table afterwards.");
  if (commit.mode != WriteMode::kAppend)
    return MayCreate(transaction, commit.mode == WriteMode::kOverwrite ? IfExists::kReplace
                                  : commit.mode == WriteMode::kIgnore  ? IfExists::kIgnore
                                                                       : IfExists::kFail);
  if (transaction.definition()) transaction.WritableView();
  return !transaction.is_repeat();
}

}  // namespace

CommitResult CommitFiles(const Table& table, const FileCommit& commit,
                         const TransactionOptions& transaction) {
  Transaction work = table.Begin(transaction);
  return AtBoundary([&] {
    LogTransaction& log = Internals::LogOf(work);
    // The files are the caller's, so no failure deletes them.
    if (MayCommitFiles(log, commit))
      log.Stage(FileCommitPlan(log, commit).Make(), NewFiles(log.context().store));
    return CommitOperations(std::move(log), commit.table.control);
  });
}

}  // namespace fluvial::bridge
