#include "log/transaction.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/control.h"
#include "base/uri.h"
#include "fluvial/table.h"
#include "log/app_versions.h"
#include "log/commit_checksum.h"
#include "log/commit_info.h"
#include "log/history.h"
#include "log/json_log.h"
#include "log/pending_commit.h"
#include "log/table_manager.h"
#include "protocol/features.h"
#include "protocol/keys.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

bool RemovesData(const FileAction& file) {
  return file.kind == FileActionKind::kRemove && file.data_change;
}

bool IsChangeFile(const FileAction& file) { return file.kind == FileActionKind::kChangeData; }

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
  LogActions actions = ParseJsonLog(ActionLines(files_), kOwnCommit, context().resources.threads);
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
  // Keys are checked only where rows change.
  if (change.adds_foreign_files && definition() && HasKeys(*definition()) &&
      !std::ranges::all_of(change.files, &FileAction::data_change)) {
    Fail(ErrorCode::kInvalidArgument,
         "a table with keys cannot take it on trust that files change no data. Commit them as "
         "changes of data.");
  }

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

bool LogTransaction::has_changes() const {
  return definition() && !is_repeat() &&
         (definition_ || !files_.empty() || !domains_.empty() || !apps_.empty() ||
          std::ranges::any_of(operations_, &Change::is_recorded_if_empty));
}

std::map<std::string, std::int64_t> LogTransaction::metrics() const {
  return TotalMetrics(operations_, /*is_for_history=*/false);
}

DefinitionPtr LogTransaction::DefinitionOf(std::string_view name) const {
  if (context().manager->HasName(name)) return nullptr;
  return find_sibling_ ? find_sibling_(name) : context().manager->DefinitionOf(name);
}

CommitResult LogTransaction::Commit(const Control& control) {
  PendingCommit commit(*this);
  if (!has_changes()) return commit.result();
  return context().manager ? context().manager->Commit(commit, control) : commit.ClaimPath(control);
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
  if (context().keeper) {
    info["userName"] = context().keeper->UserName();
    info.erase("userId");
  }
  return info;
}

/// `info` gets the commitInfo.
std::string LogTransaction::OtherActionLines(const TableState& previous, const Properties& tags,
                                             Json& info) const {
  const std::int64_t now = context().environment->NowMillis();
  const TableDefinition& table = DefinitionAfter(previous);
  Metadata metadata = table.metadata;
  info = CommitInfo(now);
  if (table.HasInCommitTimestamps()) {
    const std::int64_t timestamp = std::max(now, CommitMillis(context(), previous).value_or(0) + 1);
    info["inCommitTimestamp"] = timestamp;
    if (previous.definition && !previous.definition->HasInCommitTimestamps()) {
      metadata.properties[property::kInCommitTimestampsSinceVersion] =
          std::to_string(previous.version + 1);
      metadata.properties[property::kInCommitTimestampsSinceTime] = std::to_string(timestamp);
    }
  }
  for (const auto& [name, value] : tags) info["tags"][name] = value;
  if (table.IsActive("rowTracking", property::kRowTracking))
    info["tags"]["delta.rowTracking.preserved"] = "true";
  std::string lines = ActionLine("commitInfo", info);
  if (!previous.definition || table.protocol != previous.definition->protocol)
    lines += ActionLine("protocol", table.protocol.ToJson());
  if (!previous.definition || metadata != previous.definition->metadata)
    lines += ActionLine("metaData", metadata.ToJson());
  for (const AppVersion& app : apps_) {
    const std::int64_t updated = app.updated ? app.updated->time_since_epoch().count() : now;
    lines += ActionLine("txn", AppTransaction{app.app_id, app.version, updated}.ToJson());
  }
  for (const auto& [name, domain] : domains_)
    lines += ActionLine("domainMetadata", domain.ToJson());
  return lines;
}

}  // namespace fluvial
