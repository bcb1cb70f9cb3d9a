#include "catalog/commits/joint_commit.h"

#include "base/text.h"
#include "catalog/commits/key_checks.h"
#include "catalog/logs/adoption.h"
#include "data/file_rows.h"

namespace fluvial::catalog {
namespace {

bool Writes(const Participant& participant) { return participant.commit->has_changes(); }

/// Counting all rows would make each append cost as much as the table has files.
Summary SummaryAfter(const PendingCommit& commit) {
  const TableState& next = *commit.next();
  Summary summary = SummaryOf(commit.context(), next, /*counts_rows=*/!commit.only_adds_files());
  summary.is_new_definition = next.definition != commit.previous()->definition;
  summary.millis =
      commit.info().value("inCommitTimestamp", commit.info().at("timestamp").get<std::int64_t>());
  if (!commit.only_adds_files()) return summary;
  summary.counts_new_rows = true;
  summary.rows = 0;
  for (const FileBatchPtr& files : commit.file_actions()) {
    for (std::int64_t row = 0; summary.rows && row < files->size(); ++row) {
      if (files->kind(row) != FileActionKind::kAdd) continue;
      const auto rows = LoggedLiveRows(files->Action(row));
      summary.rows = rows ? std::optional(*summary.rows + *rows) : std::nullopt;
    }
  }
  return summary;
}

TableUpdate UpdateOf(const Participant& participant) {
  const PendingCommit& commit = *participant.commit;
  const Version version = commit.next()->version;
  TableUpdate update{.location = commit.context().location,
                     .is_published = false,
                     .summary = SummaryAfter(commit)};
  const std::int64_t millis = update.summary.value().millis.value();
  update.files.push_back(
      {HeldFile::Of(version, CommitName(version), millis, commit.bytes()), commit.bytes()});
  update.events.push_back({version, millis, commit.info()});
  if (version == 0) {
    update.new_name = participant.table().name();
    SyncNewTable(*commit.context().store, commit.context().LogFolder());
  }
  return update;
}

void CatchUp(const Participant& participant) {
  try {
    participant.commit->CatchUp();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const std::size_t cause = message.find(": another writer");
    if (!error.is_conflict() || cause == std::string_view::npos) throw;
    Fail(error.code(), "cannot commit the transaction that {} {}{}",
         Writes(participant) ? "changes" : "read", participant.table().name().ToString(),
         message.substr(cause));
  }
  participant.table().RequireNotDropped(*participant.commit->previous());
}

/// Returns false if the tables that were read turn out not to have been of one moment.
bool ProposeAndCheck(Lake& lake, std::span<Participant> participants, KeyChecks& keys) {
  keys.Reset();
  ProposeTogether(participants);
  for (const Participant& each : participants)
    keys.Add(each.table().name().ToString(), *each.commit);
  try {
    keys.Run();
    return true;
  } catch (const Error& error) {
    using enum ErrorCode;
    const bool may_be_stale = std::ranges::contains(
        std::array{kConstraintViolated, kStillInUse, kTableNotFound}, error.code());
    if (!may_be_stale || keys.relied().size() == 1 || lake.registry().AllHold(keys.relied())) throw;
    return false;
  }
}

std::optional<LakeVersion> TryToRatify(Lake& lake, std::span<Participant> participants,
                                       Ratification request, const Control& control) {
  for (const Participant& each : participants) {
    if (Writes(each)) request.updates.push_back(UpdateOf(each));
  }
  ReportCommitting(control);
  std::optional<LakeVersion> version;
  try {
    version = lake.registry().Ratify(request);
  } catch (const std::exception& failure) {
    for (const Participant& each : participants) each.commit->KeepFilesIfInDoubt(failure);
    throw;
  }
  if (!version) return std::nullopt;
  for (const Participant& each : participants) each.commit->KeepFiles();
  for (auto update = request.updates.begin(); Participant& each : participants) {
    if (!Writes(each)) continue;
    const NewLogFile& file = (update++)->files.front();
    CatalogLog& log = NamedTable::Of(each.commit->context()).log();
    log.MarkNamed();
    each.result = each.commit->FinishRatified(file.held.file,
                                              [&] { log.Publish(file.held.version, file.bytes); });
  }
  return version;
}

}  // namespace

void ProposeTogether(std::span<Participant> participants) {
  std::vector<PendingCommit*> writers;
  for (const Participant& each : participants) {
    CatchUp(each);
    if (Writes(each)) writers.push_back(each.commit);
  }
  for (std::size_t i = 0; i < writers.size(); ++i) {
    const PendingCommit& partner = *writers[(i + 1) % writers.size()];
    const std::string place =
        std::format("{}:{}", partner.definition().metadata.id, partner.previous()->version + 1);
    writers[i]->Propose(writers.size() > 1 ? Properties{{kPartnerTag, place}} : Properties());
  }
}

LakeVersion CommitTogether(Lake& lake, std::span<Participant> participants, const Control& control,
                           const Drop& drop) {
  KeyChecks keys(lake, control);
  std::vector<Reliance> refused;
  int idle_refusals = 0;
  for (int attempt = 0;; ++attempt) {
    const PendingCommit& first = *participants.front().commit;
    const std::int64_t start_millis = first.context().environment->NowMillis();
    if (ProposeAndCheck(lake, participants, keys)) {
      if (const auto version =
              TryToRatify(lake, participants, {.relied = keys.relied(), .drop = drop}, control))
        return *version;
    }
    idle_refusals = std::exchange(refused, keys.relied()) == refused ? idle_refusals + 1 : 0;
    if (idle_refusals > kMaxIdleRefusals) {
      Fail(
          ErrorCode::kCorruptCatalog,
          "cannot commit to {}: the catalog and the log of a table in this transaction disagree on "
          "its version. Nothing was written; look for the damage with `fluvial verify`.",
          participants.front().table().name().ToString());
    }
    first.PauseAfterLoss(attempt, start_millis);
  }
}

}  // namespace fluvial::catalog
