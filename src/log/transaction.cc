#include "log/transaction.h"

#include <algorithm>
#include <future>

#include "base/calendar.h"
#include "base/control.h"
#include "base/uri.h"
#include "fluvial/table.h"
#include "log/app_versions.h"
#include "log/checkpoint.h"
#include "log/commit_checksum.h"
#include "log/commit_info.h"
#include "log/history.h"
#include "log/json_log.h"
#include "log/log_cleanup.h"
#include "log/row_tracking.h"
#include "log/version_checksum.h"
#include "protocol/deletion_vector.h"
#include "protocol/features.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

/// How often a listing may lack the commit that a claim has just lost to.
constexpr int kMaxUnseenWinners = 8;
constexpr std::int64_t kDefaultCheckpointInterval = 10;
constexpr std::string_view kOwnCommit = "(the commit being written)";

std::string Line(const char* name, const Json& action) { return ToText({{name, action}}) + "\n"; }

bool RemovesData(const FileAction& file) {
  return file.kind == FileActionKind::kRemove && file.data_change;
}

bool IsChangeFile(const FileAction& file) { return file.kind == FileActionKind::kChangeData; }

std::string LinesOf(std::span<const FileAction> files) {
  std::string lines;
  for (const FileAction& file : files) (lines += file.ToJsonLine()) += '\n';
  return lines;
}

/// The data files and deletion vectors that these actions keep in the table.
std::unordered_set<std::string> LocationsAdded(std::span<const FileAction> files,
                                               const std::string& table) {
  std::unordered_set<std::string> locations;
  for (const FileAction& file : files) {
    locations.insert(ResolveLogPath(table, file.path));
    if (!file.deletion_vector) continue;
    if (auto extent = LocateVector(*file.deletion_vector, table))
      locations.insert(std::move(extent->location));
  }
  return locations;
}

std::map<std::string, std::int64_t> TotalMetrics(std::span<const Change> operations,
                                                 bool is_for_history) {
  std::map<std::string, std::int64_t> metrics;
  for (const Change& operation : operations) {
    for (const auto& [name, value] : operation.metrics) metrics[name] += value;
    if (is_for_history) continue;
    for (const auto& [name, value] : operation.unrecorded_metrics) metrics[name] += value;
  }
  return metrics;
}

std::unique_ptr<const TableContext> ContextFor(const TableLog& log,
                                               const TransactionOptions& options) {
  if (options.max_retries.value_or(0) < 0)
    Fail(ErrorCode::kInvalidArgument, "the number of retries is negative. Give 0 or more.");
  auto context = std::make_unique<TableContext>(log.context());
  if (options.resources) context->resources = Resolve(*options.resources);
  context->parquet = options.parquet;
  return context;
}

StatePtr StateToRead(TableLog& log, const StatePtr& base) {
  return base ? log.Confirmed(base) : log.LatestOrEmpty();
}

/// For a step after which the commit stands, whatever happens in it.
void NoteFailureOf(std::string_view step, Version version, std::vector<std::string>& notices,
                   const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    notices.push_back(
        std::format("version {} is committed, but {} failed: {}", version, step, error.what()));
  }
}

}  // namespace

LogTransaction::LogTransaction(std::shared_ptr<TableLog> log, TransactionOptions options,
                               const StatePtr& base, bool is_one_call)
    : log_(std::move(log)),
      options_(std::move(options)),
      context_(ContextFor(*log_, options_)),
      id_(context().environment->NewUuid()),
      callers_info_(CallersCommitInfo(options_)),
      apps_(AppVersionsOf(options_)),
      began_millis_(context().environment->NowMillis()),
      is_one_call_(is_one_call),
      is_base_unconfirmed_(base && is_one_call && context().is_remote()),
      footprint_{.read_state = is_base_unconfirmed_ ? base : StateToRead(*log_, base),
                 .isolation = options_.isolation},
      has_base_(base != nullptr),
      is_repeat_(HasAppVersions(*footprint_.read_state, apps_)),
      view_(footprint_.read_state),
      created_(context().store) {
  expressions_.now_micros = context().environment->NowMillis() * kMicrosPerMilli;
  for (const AppVersion& app : apps_) footprint_.app_ids.insert(app.app_id);
}

const StatePtr& LogTransaction::view() {
  if (view_) return view_;
  TableState state = *footprint_.read_state;
  if (definition_) state.definition = definition_;
  LogActions actions = ParseJsonLog(LinesOf(files_), kOwnCommit, context().resources.threads);
  for (const auto& [name, domain] : domains_) actions.domains.push_back(domain);
  return view_ = std::make_shared<const TableState>(
             state.After(actions, state.version, context().location));
}

StatePtr LogTransaction::WritableView() {
  if (!view()->definition) FailNoTable(context());
  RequireWritable(view()->definition->protocol);
  return view();
}

void LogTransaction::RequireRemovalAllowed() {
  const DefinitionPtr& table = definition();
  if (!table || !FlagProperty(table->metadata.properties, property::kAppendOnly)) return;
  Fail(ErrorCode::kAppendOnly,
       "cannot remove rows from {}: its property {} is true. Append instead, or first set that to "
       "false.",
       context().location, property::kAppendOnly);
}

void LogTransaction::Stage(Change change, NewFiles created) {
  for (const DefinitionPtr& table : {footprint_.read_state->definition, change.definition}) {
    if (table) RequireWritable(table->protocol);
  }
  if (std::ranges::any_of(change.files, RemovesData)) RequireRemovalAllowed();

  if ((change.replaces_schema || std::ranges::any_of(operations_, &Change::replaces_schema)) &&
      (std::ranges::any_of(files_, IsChangeFile) ||
       std::ranges::any_of(change.files, IsChangeFile))) {
    Fail(ErrorCode::kUnsupportedFeature,
         "one version's change feed cannot hold rows of two schemas. Replace the schema in a "
         "transaction of its own.");
  }

  StageFiles(change);
  for (DomainMetadata& domain : change.domains) {
    footprint_.domains.insert(domain.domain);
    domains_.insert_or_assign(domain.domain, domain);
  }
  if (change.definition) definition_ = change.definition;
  footprint_.changes_definition = definition_ != nullptr;
  footprint_.revives_files |= change.revives_files;
  footprint_.reads.append_range(std::exchange(change.reads, {}));
  operations_.push_back(std::move(change));
  created_.Take(std::move(created));
  view_ = nullptr;
}

void LogTransaction::StageFiles(Change& change) {
  if (std::ranges::none_of(change.files, IsChangeFile) &&
      std::ranges::any_of(change.files, &FileAction::data_change))
    unrecorded_changes_.push_back(change.files);

  std::unordered_map<std::string, std::size_t> staged_adds;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (files_[i].kind == FileActionKind::kAdd) staged_adds.emplace(files_[i].path, i);
  }
  for (FileAction& file : std::exchange(change.restated_files, {})) {
    if (const auto staged = staged_adds.find(file.path); staged != staged_adds.end()) {
      files_[staged->second].statistics = std::move(file.statistics);
      continue;
    }
    // Should another writer remove it meanwhile, adding it again would revive its rows.
    footprint_.removed_paths.insert(DecodeLogPath(file.path));
    restated_paths_.insert(file.path);
    staged_adds.emplace(file.path, files_.size());
    files_.push_back(std::move(file));
  }
  for (FileAction& file : std::exchange(change.files, {})) {
    if (file.kind == FileActionKind::kRemove) {
      // A file that this transaction added and now removes never reaches the log.
      if (const auto staged = staged_adds.find(file.path); staged != staged_adds.end()) {
        files_[staged->second].path.clear();
        if (restated_paths_.erase(file.path) == 0) continue;
      }
      footprint_.removed_paths.insert(DecodeLogPath(file.path));
    } else if (change.adds_foreign_files) {
      footprint_.foreign_locations.insert(ResolveLogPath(context().location, file.path));
    }
    files_.push_back(std::move(file));
  }
  std::erase_if(files_, [](const FileAction& file) { return file.path.empty(); });
}

void LogTransaction::CompleteChangeFiles(
    const std::function<std::vector<FileAction>(std::span<const FileAction>, NewFiles&)>& record) {
  if (std::ranges::none_of(files_, IsChangeFile)) return;
  for (const std::vector<FileAction>& actions : std::exchange(unrecorded_changes_, {}))
    files_.append_range(record(actions, created_));
}

CommitResult LogTransaction::Commit(const Control& control) && {
  CommitResult result{.version = footprint_.read_state->version,
                      .metrics = TotalMetrics(operations_, /*is_for_history=*/false),
                      .notices = footprint_.read_state->notices};
  const bool has_actions = definition_ || !files_.empty() || !domains_.empty() || !apps_.empty() ||
                           std::ranges::any_of(operations_, &Change::is_recorded_if_empty);
  if (is_repeat() || !has_actions) ConfirmBase();
  // The first attempt may have been cut off between publishing its commit and syncing it.
  if (is_repeat()) context().store->SyncFolder(context().LogFolder());
  if (!definition() || is_repeat()) return result;
  if (!has_actions) {
    RequireNothingStillToDo();
    return result;
  }
  if (operations_.empty()) Stage({.operation = "WRITE"}, NewFiles(context().store));
  for (const Change& operation : operations_) result.notices.append_range(operation.notices);

  const std::unordered_set<std::string> named = LocationsAdded(files_, context().location);
  const auto is_named = [&](const std::string& location) { return named.contains(location); };
  created_.Sync(context());

  ConflictChecker checker(footprint_, context().location);
  StatePtr previous = footprint_.read_state;
  std::string file_lines;
  LogActions file_actions;
  int unseen_winners = 0;
  // No cap by default: each lost race is another writer's commit, so the table is making progress.
  for (int attempt = 0;; ++attempt) {
    const std::int64_t attempt_start = context().environment->NowMillis();
    const Version before = previous->version;
    if (attempt > 0 || !MayClaimUnlisted()) previous = CatchUp(previous, checker);
    unseen_winners = attempt > 0 && previous->version == before ? unseen_winners + 1 : 0;
    if (unseen_winners > kMaxUnseenWinners) {
      Fail(ErrorCode::kStorageFailure,
           "cannot commit to {}: version {} exists, but the store leaves it out of its listings. "
           "Nothing was written. Check the store, and any gateway or cache before it.",
           context().location, before + 1);
    }
    std::string other_lines = OtherActionLines(*previous);
    // Row ids follow on from the winners'.
    if (const bool numbers_rows = DefinitionAfter(*previous).AssignsRowIds();
        numbers_rows || attempt == 0) {
      std::vector<FileAction> numbered = numbers_rows ? files_ : std::vector<FileAction>();
      if (const auto mark = numbers_rows ? AssignRowIds(numbered, *previous) : std::nullopt)
        other_lines += Line("domainMetadata", mark->ToJson());
      file_lines = LinesOf(numbers_rows ? numbered : files_);
      // Reading the commit back before publishing it shows that readers will be able to.
      file_actions = ParseJsonLog(file_lines, kOwnCommit, context().resources.threads);
    }
    LogActions actions = ParseJsonLog(other_lines, kOwnCommit, 1);
    actions.files = file_actions.files;
    const auto state = std::make_shared<TableState>(
        previous->After(actions, previous->version + 1, context().location));
    const std::string bytes = WithCommitChecksum(other_lines + file_lines);
    ReportProgress(control, {.activity = "committing"});
    CheckStop(control);  // The callback may have asked for it.
    try {
      state->commit_file = context().committer->Claim(state->version, bytes);
    } catch (const std::exception& failure) {
      const auto* error = dynamic_cast<const Error*>(&failure);
      if (error == nullptr || error->code() == ErrorCode::kCommitStateUnknown)
        created_.Release(is_named);
      throw;
    }
    if (state->commit_file) {
      created_.Release(is_named);
      FinishClaim(*previous, *state, result.notices);
      result.version = state->version;
      result.committed = true;
      AfterCommit(state, result.notices);
      return result;
    }
    PauseAfterLoss(attempt, context().environment->NowMillis() - attempt_start);
  }
}

/// Checks the claim and writes its checksum, at a remote store both at once.
void LogTransaction::FinishClaim(const TableState& previous, TableState& claimed,
                                 std::vector<std::string>& notices) {
  // With both policies, a thread that cannot be had does not fail the commit.
  const auto policy = context().is_remote() && context().writes_in_background
                          ? std::launch::async | std::launch::deferred
                          : std::launch::deferred;
  std::future<void> checksum = std::async(policy, [&] {
    context().store->PutIfAbsent(context().LogFile(ChecksumName(claimed.version)),
                                 ChecksumJson(claimed, id_), Durability::kUnsynced);
  });
  try {
    RequireClaimFollows(previous, claimed);
  } catch (const Error&) {
    checksum = {};  // Waits for one that is being written.
    if (WithdrawStrayClaim(previous, claimed)) FailReplaced(context());
    throw;
  }
  NoteFailureOf("writing its checksum", claimed.version, notices, [&] { checksum.get(); });
}

const TableDefinition& LogTransaction::DefinitionAfter(const TableState& previous) const {
  return definition_ ? *definition_ : *previous.definition;
}

Json LogTransaction::CommitInfo(std::int64_t now_millis) const {
  Json info = {{"timestamp", now_millis}};
  if (operations_.size() == 1) {
    info["operation"] = operations_[0].operation;
    info["operationParameters"] = operations_[0].parameters;
  } else {
    Json steps = Json::array();
    for (const Change& step : operations_)
      steps.push_back({{"operation", step.operation}, {"parameters", step.parameters}});
    info["operation"] = "TRANSACTION";
    info["operationParameters"] = {{"operations", ToText(steps)}};
  }
  if (footprint_.read_state->version != kNoVersion)
    info["readVersion"] = footprint_.read_state->version;
  // Open-source Spark knows no other level, so no other is named anywhere in a table.
  if (options_.isolation == Isolation::kSerializable) info["isolationLevel"] = "Serializable";
  info["isBlindAppend"] = footprint_.reads.empty() && footprint_.removed_paths.empty();
  Json& metrics = info["operationMetrics"] = Json::object();
  for (const auto& [name, value] : TotalMetrics(operations_, /*is_for_history=*/true))
    metrics[name] = std::to_string(value);
  info["engineInfo"] = "Fluvial/" + std::string(LibraryVersion());
  info["txnId"] = id_;
  for (const auto& [name, value] : callers_info_.items()) {
    Json merged = value;
    if (name == "operationParameters") merged.update(info[name]);
    info[name] = std::move(merged);
  }
  info.erase(kCommitChecksumField);
  return info;
}

std::string LogTransaction::OtherActionLines(const TableState& previous) const {
  const std::int64_t now = context().environment->NowMillis();
  const TableDefinition& table = DefinitionAfter(previous);
  Metadata metadata = table.metadata;
  Json info = CommitInfo(now);
  if (table.HasInCommitTimestamps()) {
    const std::int64_t timestamp = std::max(now, CommitMillis(context(), previous).value_or(0) + 1);
    info["inCommitTimestamp"] = timestamp;
    if (previous.definition && !previous.definition->HasInCommitTimestamps()) {
      metadata.properties[property::kInCommitTimestampsSinceVersion] =
          std::to_string(previous.version + 1);
      metadata.properties[property::kInCommitTimestampsSinceTime] = std::to_string(timestamp);
    }
  }
  if (table.IsActive("rowTracking", property::kRowTracking))
    info["tags"] = {{"delta.rowTracking.preserved", "true"}};
  std::string lines = Line("commitInfo", info);
  if (!previous.definition || table.protocol != previous.definition->protocol)
    lines += Line("protocol", table.protocol.ToJson());
  if (!previous.definition || metadata != previous.definition->metadata)
    lines += Line("metaData", metadata.ToJson());
  for (const AppVersion& app : apps_) {
    const std::int64_t updated = app.updated ? app.updated->time_since_epoch().count() : now;
    lines += Line("txn", AppTransaction{app.app_id, app.version, updated}.ToJson());
  }
  for (const auto& [name, domain] : domains_) lines += Line("domainMetadata", domain.ToJson());
  return lines;
}

/// The commit stands whatever happens here.
void LogTransaction::AfterCommit(const StatePtr& state, std::vector<std::string>& notices) {
  log_->Remember(state);
  const Properties& properties = state->definition->metadata.properties;
  const auto chosen = NumberProperty(properties, property::kCheckpointInterval).value_or(0);
  const std::int64_t interval = chosen > 0 ? chosen : kDefaultCheckpointInterval;
  const bool is_due = state->version > 0 && state->version % interval == 0;
  if (is_due && options_.checkpoint) {
    NoteFailureOf("writing its checkpoint", state->version, notices,
                  [&] { WriteCheckpoint(context(), *state); });
  }
  if (!options_.clean_log.value_or(is_due && FlagProperty(properties, property::kLogCleanup, true)))
    return;
  NoteFailureOf("cleaning the log", state->version, notices, [&] {
    if (options_.clean_log || IsWorthCleaningAgain(context(), state->version - interval))
      CleanLog(*log_, *state);
  });
}

}  // namespace fluvial
