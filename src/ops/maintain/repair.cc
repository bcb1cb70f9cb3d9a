#include "ops/maintain/repair.h"

#include <atomic>
#include <map>

#include "base/uri.h"
#include "ops/commit.h"
#include "ops/maintain/rewrite.h"
#include "protocol/deletion_vector.h"

namespace fluvial {
namespace {

/// Tells a lost file outside the table from one whose whole table was moved or is not mounted.
class OutsideFolders {
 public:
  OutsideFolders(const TableContext& context, const TableDefinition& table)
      : context_(context), max_depth_(table.partition_columns.size() + 1) {}

  void RequireHomeOf(const std::string& file) {
    if (file.starts_with(context_.location + "/")) return;
    // The log does not say where the file's table is: above its partition folders, or a prefix.
    std::string_view folder = ParentOf(file);
    for (std::size_t depth = 0; depth <= max_depth_ && !folder.empty(); ++depth) {
      if (HasFiles(std::string(folder) + "/_delta_log")) return;
      folder = ParentOf(folder);
    }
    if (HasFiles(std::string(ParentOf(file)))) return;  // It need not be of any table.
    Fail(ErrorCode::kFileNotFound,
         "cannot repair {}: the file {} is missing, and so is the whole table that it lies in, "
         "which "
         "may only be moved or not mounted. Put that table back, or if it is lost, overwrite this "
         "one.",
         context_.location, file);
  }

 private:
  bool HasFiles(const std::string& folder) {
    const auto [entry, is_new] = has_files_.try_emplace(folder);
    if (is_new) entry->second = !context_.store->List(folder, "").empty();
    return entry->second;
  }

  const TableContext& context_;
  std::size_t max_depth_;
  std::map<std::string, bool> has_files_;
};

}  // namespace

std::optional<std::string> MissingVectorOf(const TableContext& context, const FileAction& file) {
  const auto extent =
      file.deletion_vector ? LocateVector(*file.deletion_vector, context.location) : std::nullopt;
  if (!extent || context.store->Stat(extent->location)) return std::nullopt;
  return extent->location;
}

RepairResult RepairTable(const std::shared_ptr<TableLog>& log, const RepairOptions& options,
                         const TransactionOptions& transaction_options, const StatePtr& base) {
  LogTransaction transaction(log, transaction_options);
  log->RequireFollows(*transaction.view(), base);
  const TableContext& context = transaction.context();
  const StatePtr state = options.dry_run ? transaction.view() : transaction.WritableView();
  if (!state->definition) FailNoTable(context);
  if (!options.dry_run && transaction.is_repeat())
    return {.commit = CommitOperations(std::move(transaction), options.control)};

  std::atomic<std::int64_t> without_vector = 0;
  const auto is_missing = [&](const FileAction& file) {
    if (!context.store->Stat(ResolveLogPath(context.location, file.path))) return true;
    if (MissingVectorOf(context, file)) ++without_vector;
    return false;
  };
  OutsideFolders outside(context, *state->definition);
  RepairResult result;
  Change change{.operation = "FSCK"};
  std::int64_t bytes = 0;
  const std::int64_t now = context.environment->NowMillis();
  for (const FileRef& file : FilesWhere(context, SelectFiles(*state, {}, context.resources.threads),
                                        options.control, is_missing)) {
    const FileAction& removal = change.files.emplace_back(file.action().AsRemoval(now));
    outside.RequireHomeOf(ResolveLogPath(context.location, removal.path));
    bytes += removal.size_bytes;
    result.files.push_back(DecodeLogPath(removal.path));
  }
  change.metrics = {{"numRemovedFiles", std::ssize(change.files)}, {"numRemovedBytes", bytes}};
  result.commit = options.dry_run
                      ? CommitResult{state->version, false, change.metrics, state->notices}
                      : CommitChange(std::move(transaction), std::move(change), options.control);
  if (without_vector > 0) {
    result.commit.notices.push_back(std::format(
        "the deletion vector is missing for {} of the data files. Those stay in the table and "
        "cannot be read: restore the vectors, which fluvial verify lists, from a backup.",
        without_vector.load()));
  }
  return result;
}

}  // namespace fluvial
