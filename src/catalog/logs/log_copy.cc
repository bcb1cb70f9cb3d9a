#include "catalog/logs/log_copy.h"

#include <algorithm>
#include <ranges>

#include "base/control.h"
#include "catalog/logs/adoption.h"
#include "log/checkpoint.h"
#include "log/commit_checksum.h"
#include "log/damage.h"
#include "log/json_log.h"
#include "log/read_ahead.h"
#include "log/version_checksum.h"
#include "ops/maintain/verify.h"

namespace fluvial::catalog {
namespace {

/// The held log of a managed table, as it was at one moment.
class HeldCopy {
 public:
  explicit HeldCopy(CatalogLog& log)
      : log_(log),
        held_(log.ListHeld()),
        listing_(held_.files | std::views::transform(&HeldFile::file) |
                 std::ranges::to<std::vector>()) {}

  bool is_managed() const { return held_.table && held_.table->is_managed(); }
  const TableRecord& table() const { return held_.table.value(); }
  const std::vector<HeldFile>& files() const { return held_.files; }
  const LogListing::Checkpoint* checkpoint() const {
    return listing_.checkpoints.empty() ? nullptr : &listing_.checkpoints.front();
  }

  void RequireWholeChain() const {
    std::string chain = table().chain_start;
    for (const HeldFile& each : files()) {
      if (!each.is_commit()) continue;
      chain = each.ChainAfter(chain);
      if (chain != each.chain) FailDamaged(each.file.name, "does not follow the commit before it");
    }
    if (chain != table().chain || listing_.newest() != table().version)
      FailDamaged(CommitName(table().version), "is missing");
  }

  /// Throws kFileNotFound if a cleanup has taken it since.
  std::string Read(const HeldFile& held) const {
    auto bytes = log_.registry().ReadLogFile(table().id, held.version, held.file.name);
    if (!bytes)
      Fail(ErrorCode::kFileNotFound, "the log of {} was cleaned up meanwhile. Try again.",
           log_.location());
    if (HeldFile::Of(held.version, held.file.name, 0, *bytes).digest != held.digest)
      FailDamaged(held.file.name, "does not match its hash");
    return *std::move(bytes);
  }

  /// Passes each version up to `last` to `visit`, with its commit if that is held.
  void Replay(Version last,
              const std::function<void(const TableState&, const std::string&)>& visit) const {
    TableState state =
        checkpoint() != nullptr ? StateOfCheckpoint(log_.Context(), *checkpoint()) : TableState();
    if (checkpoint() != nullptr && !listing_.commits.contains(state.version)) visit(state, "");
    for (const HeldFile& each : files()) {
      if (!each.is_commit() || each.version > last) continue;
      const std::string bytes = Read(each);
      const LogActions actions =
          ParseJsonLog(bytes, each.file.name, log_.by_path().resources.threads);
      if (each.version > state.version + 1)
        FailDamaged(CommitName(state.version + 1), "is missing");
      if (each.version > state.version) state = state.After(actions, each.version, log_.location());
      state.in_commit_timestamp = actions.in_commit_timestamp;
      visit(state, bytes);
    }
  }

 private:
  [[noreturn]] void FailDamaged(const std::string& name, std::string_view how) const {
    Fail(ErrorCode::kCorruptCatalog,
         "the copy of {} in the catalog {} {}. Restore the catalog from a backup, or register the "
         "table in a new one with --take-over.",
         log_.by_path().LogFile(name), log_.registry().shown(), how);
  }

  CatalogLog& log_;
  HeldListing held_;
  LogListing listing_;
};

bool IsCheckpointOf(const TableContext& by_path, const LogListing::Checkpoint& checkpoint,
                    const TableState& state) {
  bool is_same = false;
  IsUndamaged([&] { is_same = HaveSameFacts(StateOfCheckpoint(by_path, checkpoint), state); });
  return is_same;
}

std::vector<Problem> ListAndCompare(CatalogLog& log, const Control& control) {
  const LogListing stored = log.by_path().committer->List(0);
  const HeldCopy copy(log);
  if (!copy.is_managed()) return {};
  RequireNotDisplaced(log.by_path(), copy.table());
  const TableContext context = ReadingAhead(log.by_path(), CommitFilesOf(stored, 0));
  std::vector<Problem> problems;
  const auto report = [&](const HeldFile& held, std::string_view how) {
    problems.push_back({ErrorCode::kCorruptLog, context.LogFile(held.file.name),
                        std::format("it {}. Bring it back with `fluvial rebuild-log`.", how)});
  };
  copy.RequireWholeChain();
  for (const HeldFile& held : copy.files()) {
    ReportProgress(control, {.activity = "comparing the log"});
    const auto found = ReadFileIfPresent(*context.store, context.LogFile(held.file.name));
    // After storage, so that a cleanup, which empties the catalog first, cannot pass for a loss.
    const std::string bytes = copy.Read(held);
    if (found == bytes || (!found && held.version > copy.table().published)) continue;
    // A checkpoint may have been written again, in other bytes.
    const auto* checkpoint = held.is_commit() ? nullptr : copy.checkpoint();
    if (checkpoint != nullptr &&
        IsCheckpointOf(context, *checkpoint, StateOfCheckpoint(log.Context(), *checkpoint)))
      continue;
    report(held,
           found ? "differs from the catalog's copy" : "is missing, though the catalog has it");
  }
  try {
    RequireAllRatified(context, log.List(copy.table().version));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCatalogBehind) throw;
    problems.push_back({error.code(), context.LogFolder(), error.what()});
  }
  return problems;
}

class Rebuild {
 public:
  Rebuild(CatalogLog& log, const Control& control)
      : log_(log),
        control_(control),
        context_(log.by_path()),
        stored_(context_.committer->List(0)),
        copy_(log) {}

  std::int64_t Run() {
    if (!copy_.is_managed()) return 0;
    const Version newest = copy_.table().version;
    RequireAllRatified(context_, log_.List(newest));
    copy_.RequireWholeChain();
    const TableContext reading = ReadingAhead(context_, CommitFilesOf(stored_, 0));
    for (const HeldFile& held : copy_.files()) {
      Report(held.version);
      const std::string bytes = copy_.Read(held);
      if (ReadFileIfPresent(*reading.store, context_.LogFile(held.file.name)) != bytes)
        Write(held.file.name, bytes);
    }
    if (written_ > 0 && copy_.checkpoint() != nullptr &&
        !SidecarsOf(context_, *copy_.checkpoint()).empty())
      context_.store->SyncFolder(context_.LogFile(kSidecarFolder));
    SyncNewTable(*context_.store, context_.LogFolder());
    log_.registry().MarkPublished(copy_.table().id, newest);
    // All versions are back now. What follows is derived from them.
    copy_.Replay(newest, [this](const TableState& state, const std::string& commit) {
      Report(state.version);
      RebuildChecksum(state, commit);
      RebuildCheckpoints(state, HasCommitChecksum(commit));
    });
    RebuildPointer();
    context_.store->SyncFolder(context_.LogFolder());
    return written_;
  }

 private:
  void Report(Version version) const {
    ReportProgress(control_, {.activity = "rebuilding the log",
                              .bytes_done = version,
                              .bytes_total = copy_.table().version + 1});
  }

  void Write(const std::string& name, std::string_view bytes) {
    const auto file = context_.store->Create(context_.LogFile(name), Publish::kAtomically);
    file->Append(bytes);
    file->Close();
    ++written_;
  }

  void RebuildChecksum(const TableState& state, const std::string& commit) {
    const std::string name = ChecksumName(state.version);
    const auto found = ReadFileIfPresent(*context_.store, context_.LogFile(name));
    if (found && Json::accept(*found) && IsUndamaged([&] { VerifyChecksum(context_, state); }))
      return;
    if (!found && !HasCommitChecksum(commit)) return;
    Write(name,
          ChecksumJson(
              state,
              OptionalMember<std::string>(ParseCommitInfo(commit, name), "txnId").value_or("")));
  }

  void RebuildCheckpoints(const TableState& state, bool is_ours) {
    bool has_one = copy_.checkpoint() != nullptr && copy_.checkpoint()->version == state.version;
    bool needs_one = is_ours && IsCheckpointDue(state);
    for (const LogListing::Checkpoint& checkpoint : std::ranges::equal_range(
             stored_.checkpoints, state.version, {}, &LogListing::Checkpoint::version)) {
      needs_one = true;
      if (IsCheckpointOf(context_, checkpoint, state)) {
        has_one = true;
        continue;
      }
      context_.store->Delete(context_.LogFolder(), checkpoint.parts |
                                                       std::views::transform(&FileInfo::name) |
                                                       std::ranges::to<std::vector>());
    }
    if (needs_one && !has_one) {
      WriteCheckpoint(context_, state, /*has_newer=*/true);
      ++written_;
    }
    if (needs_one || has_one) last_checkpointed_ = state;
  }

  void RebuildPointer() {
    const auto hint = LastCheckpointHint(context_);
    const LogListing now = context_.committer->List(hint.value_or(INT32_MAX));
    if (hint && std::ranges::contains(now.checkpoints, *hint, &LogListing::Checkpoint::version))
      return;
    if (last_checkpointed_) {
      WriteCheckpoint(context_, *last_checkpointed_);
      ++written_;
    } else {
      context_.store->Delete(context_.LogFolder(), std::array{std::string(kLastCheckpointName)});
    }
  }

  CatalogLog& log_;
  const Control& control_;
  const TableContext& context_;
  const LogListing stored_;
  const HeldCopy copy_;
  std::optional<TableState> last_checkpointed_;
  std::int64_t written_ = 0;
};

}  // namespace

std::vector<Problem> CompareLogs(CatalogLog& log, const Control& control) {
  try {
    return RelistingIfGone([&] { return ListAndCompare(log, control); });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kTableReplaced)
      return {{error.code(), log.location(), error.what()}};
    if (error.code() != ErrorCode::kCorruptCatalog) throw;
    return {{error.code(), log.registry().shown(), error.what()}};
  }
}

std::int64_t RebuildStoredLog(CatalogLog& log, const Control& control) {
  return RelistingIfGone([&] { return Rebuild(log, control).Run(); });
}

void TrimHeldLog(CatalogLog& log, const LogListing::Checkpoint& checkpoint) {
  const HeldCopy copy(log);
  if (!copy.is_managed() || copy.files().empty() ||
      copy.files().front().version >= checkpoint.version)
    return;
  RequireAllRatified(log.by_path(), log.List(copy.table().version));
  log.Publish(checkpoint.version);
  copy.RequireWholeChain();
  const std::vector<NewLogFile> files = FilesOfCheckpoint(log.by_path(), checkpoint);
  bool is_right = false;
  copy.Replay(checkpoint.version, [&](const TableState& state, const std::string& /*commit*/) {
    if (state.version == checkpoint.version)
      is_right = HaveSameFacts(StateOfCheckpoint(log.by_path(), checkpoint), state);
  });
  if (!is_right) {
    Fail(ErrorCode::kCorruptLog,
         "the checkpoint of version {} of {} disagrees with the catalog. Replace it with `fluvial "
         "rebuild-log`.",
         checkpoint.version, log.location());
  }
  log.registry().TrimLog(copy.table().id, checkpoint.version, files);
}

}  // namespace fluvial::catalog
