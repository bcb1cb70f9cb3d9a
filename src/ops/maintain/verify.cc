#include "ops/maintain/verify.h"

#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "base/work_queue.h"
#include "columnar/parquet_reader.h"
#include "data/file_rows.h"
#include "data/scan.h"
#include "expr/values.h"
#include "log/checkpoint.h"
#include "log/damage.h"
#include "log/file_statistics.h"
#include "log/log_cleanup.h"
#include "log/read_ahead.h"
#include "log/table_manager.h"
#include "log/version_checksum.h"
#include "ops/define/column_names.h"
#include "ops/watch.h"
#include "protocol/deletion_vector.h"
#include "protocol/partition_values.h"
#include "protocol/properties.h"
#include "protocol/schema_json.h"

namespace fluvial {
namespace {

/// Runs `check`, and returns the damage that it meets. Other failures end the verification.
std::optional<Problem> DamageIn(const std::string& location, const std::function<void()>& check) {
  try {
    check();
    return std::nullopt;
  } catch (const Error& error) {
    constexpr std::array kDamage = {ErrorCode::kCorruptLog, ErrorCode::kChecksumMismatch,
                                    ErrorCode::kCorruptData, ErrorCode::kFileNotFound,
                                    ErrorCode::kPermissionDenied};
    if (!std::ranges::contains(kDamage, error.code())) throw;
    return Problem{error.code(), location, error.what()};
  }
}

/// All that a checkpoint must keep of a version, as comparable lines.
std::set<std::string> FactsOf(const TableState& state) {
  Metadata metadata = state.definition->metadata;
  metadata.schema_json = SchemaToJson(state.definition->schema);
  std::set<std::string> facts = {"the protocol " + ToText(state.definition->protocol.ToJson()),
                                 "the metadata " + ToText(metadata.ToJson())};
  for (const FileRef& ref : SelectFiles(state, {}, 1)) {
    FileAction file = ref.action();
    // Engines spell a null partition value in two ways.
    std::erase_if(file.partition_values,
                  [](const auto& entry) { return entry.second.value_or("").empty(); });
    std::ranges::sort(file.partition_values);
    facts.insert(std::format(
        "the file {} of {} bytes in the partition '{}' with the deletion vector '{}' and the first "
        "row id {}",
        DecodeLogPath(file.path), file.size_bytes, PartitionFolder(file.partition_values),
        file.deletion_vector ? file.deletion_vector->UniqueId() : "",
        file.base_row_id.value_or(-1)));
  }
  // With a retention, a checkpoint may forget them.
  if (!TextProperty(metadata.properties, property::kTransactionRetention)) {
    for (const auto& [id, transaction] : state.app_transactions)
      facts.insert(std::format("the application {} at {}", id, transaction.version));
  }
  for (const auto& [name, domain] : state.domains)
    facts.insert(std::format("the domain {} as {}", name, domain.configuration));
  return facts;
}

std::vector<FileInfo> CommitsAndChecksums(const LogListing& listing) {
  std::vector<FileInfo> files;
  for (const auto& [version, commit] : listing.commits) {
    files.push_back(commit);
    if (listing.checksums.contains(version)) files.push_back(listing.checksums.at(version));
  }
  return files;
}

/// Replays the log one version at a time. After damage it goes on from the next checkpoint.
class LogVerifier {
 public:
  LogVerifier(TableLog& log, VerifyResult& result)
      : log_(log),
        hint_(LastCheckpointHint(log.context())),
        listing_(log.ListAll()),
        context_(ReadingAhead(log.context(), CommitsAndChecksums(listing_))),
        result_(result) {}

  /// Returns the newest state that could be built, if any.
  std::optional<TableState> Run(const Control& control) {
    std::set<Version> versions(std::from_range, listing_.commits | std::views::keys);
    for (const LogListing::Checkpoint& checkpoint : listing_.checkpoints)
      versions.insert(checkpoint.version);
    const bool is_cleaned =
        !listing_.checkpoints.empty() && !versions.empty() && *versions.begin() > 0;
    Version expected = is_cleaned ? *versions.begin() : 0;
    if (listing_.commits.contains(0)) state_.emplace();
    for (const Version version : versions) {
      ReportProgress(control, {.activity = "checking the log",
                               .bytes_done = version,
                               .bytes_total = listing_.highest_mentioned + 1});
      const bool has_commit = listing_.commits.contains(version);
      ReportMissing(expected, has_commit || version == *versions.begin() ? version - 1 : version);
      if (has_commit) CheckCommit(version);
      CheckCheckpoints(version);
      if (state_ && listing_.checksums.contains(version))
        Check(ChecksumName(version), [&] { VerifyChecksum(context_, *state_); });
      if (state_) newest_ = state_;
      expected = version + 1;
    }
    ReportMissing(expected, listing_.highest_mentioned);
    CheckHint();
    return newest_;
  }

  bool IsOutdated() const { return WasCleanedBetween(listing_, log_.ListAll()); }

 private:
  bool Check(const std::string& name, const std::function<void()>& check) {
    auto problem = DamageIn(context_.LogFile(name), check);
    if (problem) result_.problems.push_back(*problem);
    return !problem;
  }

  void ReportMissing(Version first, Version last) {
    if (first > last) return;
    state_.reset();
    if (IsExpired(last)) return;
    const std::string which =
        first == last ? std::format("the commit of version {} is", first)
                      : std::format("the commits of versions {} to {} are", first, last);
    result_.problems.push_back({ErrorCode::kCorruptLog, context_.LogFile(CommitName(first)),
                                which + " missing. Restore the log from a backup."});
  }

  /// A cleanup that was cut short leaves gaps among such versions.
  bool IsExpired(Version version) {
    if (!retained_from_) {
      retained_from_ = 0;
      DamageIn("", [&] {
        retained_from_ =
            OldestRetainedVersion(log_.context(), listing_, *log_.Latest()->definition);
      });
    }
    return version < retained_from_;
  }

  void CheckCommit(Version version) {
    ++result_.commits;
    const FileInfo& commit = listing_.commits.at(version);
    const bool is_sound = Check(commit.name, [&] {
      const LogActions actions = ReadCommit(context_, commit, context_.resources.threads);
      if (state_) state_ = state_->After(actions, version, context_.location);
    });
    if (!is_sound) state_.reset();
  }

  void CheckCheckpoints(Version version) {
    for (const LogListing::Checkpoint& checkpoint : std::ranges::equal_range(
             listing_.checkpoints, version, {}, &LogListing::Checkpoint::version)) {
      ++result_.checkpoints;
      Check(checkpoint.parts[0].name, [&] {
        TableState stored = StateOfCheckpoint(context_, checkpoint);
        if (state_) {
          RequireSameFacts(FactsOf(stored), FactsOf(*state_), version);
        } else {
          state_ = std::move(stored);
        }
      });
    }
  }

  static void RequireSameFacts(const std::set<std::string>& stored,
                               const std::set<std::string>& replayed, Version version) {
    const auto [ours, theirs] = std::ranges::mismatch(stored, replayed);
    if (ours == stored.end() && theirs == replayed.end()) return;
    const bool has_more = theirs == replayed.end() || (ours != stored.end() && *ours < *theirs);
    Fail(ErrorCode::kCorruptLog,
         "the checkpoint of version {} disagrees with the commits: it {} {}. Delete it, and write "
         "a new one (fluvial checkpoint).",
         version, has_more ? "has" : "lacks", has_more ? *ours : *theirs);
  }

  void CheckHint() {
    if (!hint_ ||
        std::ranges::contains(listing_.checkpoints, *hint_, &LogListing::Checkpoint::version))
      return;
    result_.problems.push_back(
        {ErrorCode::kCorruptLog, context_.LogFile(kLastCheckpointName),
         std::format("it names the checkpoint of version {}, which is missing or incomplete. Write "
                     "a new one (fluvial checkpoint).",
                     *hint_)});
  }

  TableLog& log_;
  std::optional<Version> retained_from_;
  const std::optional<Version> hint_;  // Before the listing, which is then as new.
  const LogListing listing_;
  const TableContext context_;
  VerifyResult& result_;
  std::optional<TableState> state_;
  std::optional<TableState> newest_;
};

std::optional<TableState> VerifyLog(TableLog& log, const Control& control, VerifyResult& result) {
  for (int listings = 1;; ++listings) {
    result = {};
    LogVerifier verifier(log, result);
    std::optional<TableState> state = verifier.Run(control);
    if (result.problems.empty() || listings == kMaxListings || !verifier.IsOutdated()) return state;
  }
}

/// A bound that is wrong makes filters, deletes and merges pass over the file.
class LoggedBoundsCheck {
 public:
  LoggedBoundsCheck(const TableDefinition& table, const FileAction& file)
      : schema_(table.schema),
        paths_(table.IndexedColumns()),
        logged_(StatisticsParser(StatisticsColumns(table, paths_))
                    .Parse(file.statistics.value_or(""))) {
    for (std::size_t i = 0; i < paths_.size(); ++i)
      WidenLoggedBounds(logged_.columns[i], FieldAt(schema_, paths_[i]));
  }

  void Require(const arrow::RecordBatch& rows) const {
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      if (Holds(logged_.columns[i], ValueAtPath(schema_, paths_[i]), rows)) continue;
      Fail(ErrorCode::kCorruptData,
           "column {} has values that the log's statistics rule out, so filters may miss them. If "
           "the file is the right one, rewrite it (fluvial optimize --zorder-by); otherwise "
           "restore it from a backup.",
           Quoted(NamesToSql(NamesAt(schema_, paths_[i]))));
    }
  }

 private:
  bool Holds(const ColumnStatistics& logged, const expr::BoundExpression& column,
             const arrow::RecordBatch& rows) const {
    const ArrayPtr values = column.Evaluate(rows);
    if (logged.null_count == 0 && values->null_count() > 0) return false;
    if (logged.null_count && logged.null_count == logged_.row_count &&
        values->null_count() < values->length())
      return false;
    const expr::Reader reader(*values);
    return expr::WithRepresentation(column.type(), [&]<typename T>() {
      const auto* min = std::get_if<expr::Owned<T>>(&logged.min);
      const auto* max = std::get_if<expr::Owned<T>>(&logged.max);
      for (std::int64_t row = 0; row < values->length(); ++row) {
        if (reader.is_null(row)) continue;
        const T value = reader.Get<T>(row);
        if ((min != nullptr && value < *min) || (max != nullptr && value > *max)) return false;
      }
      return true;
    });
  }

  const Schema& schema_;
  std::vector<ColumnPath> paths_;
  FileStatistics logged_;
};

std::vector<Problem> ProblemsOfFile(const TableContext& context, const DefinitionPtr& table,
                                    const FileAction& file, const VerifyOptions& options) {
  std::vector<Problem> problems;
  const std::string location = ResolveLogPath(context.location, file.path);
  const auto check = [&](const std::string& where, const std::function<void()>& work) {
    if (auto problem = DamageIn(where, work)) problems.push_back(*std::move(problem));
  };
  check(location, [&] {
    const auto found = context.store->Stat(location);
    if (!found)
      Fail(ErrorCode::kFileNotFound, "the data file is missing. Restore it from a backup.");
    if (found->size != file.size_bytes)
      Fail(ErrorCode::kCorruptData,
           "the data file has {} bytes, and {} by the log. Restore it from a backup.", found->size,
           file.size_bytes);
  });
  if (file.deletion_vector) {
    std::string place = location;
    check(location, [&] {
      if (const auto extent = LocateVector(*file.deletion_vector, context.location))
        place = extent->location;
    });
    check(place, [&] { DeletedRowsOf(context, file); });
  }
  if (!problems.empty() || !options.read_data) return problems;
  check(location, [&] {
    ParquetReader(*context.store, location, file.size_bytes).RequireSoundIndexes();
    const LoggedBoundsCheck bounds(*table, file);
    RunScanTask(context, ScanSpec::Everything(table), {file}, [&](const BatchPtr& rows) {
      bounds.Require(*rows);
      CheckStop(options.control);
      return true;
    });
  });
  return problems;
}

VerifyResult VerifyLogAndFiles(TableLog& log, const VerifyOptions& options) {
  const TableContext& context = log.context();
  VerifyResult result;
  std::optional<TableState> state = VerifyLog(log, options.control, result);
  if (state && state->is_managed() && !context.committer->Manages(state->version)) log.Latest();
  // Readers start from a checkpoint, whose statistics are then the ones that count.
  if (result.problems.empty() && state) state = *log.At(state->version);
  if (context.manager)
    result.problems.append_range(context.manager->ProblemsOfLog(options.control));
  if (!state || !state->definition) return result;

  const std::vector<FileRef> files = SelectFiles(*state, {}, context.resources.threads);
  Progress progress{.activity = "checking files", .bytes_total = state->files.totals().bytes};
  const int threads = options.read_data ? context.DecodingThreads() : context.RequestThreads();
  WorkQueue<std::vector<Problem>> checks(threads);
  for (std::size_t started = 0; const FileRef& file : files) {
    while (started < files.size() && std::cmp_less(checks.size(), 2 * threads)) {
      checks.Push([&, next = files[started++]] {
        return ProblemsOfFile(context, state->definition, next.action(), options);
      });
    }
    result.problems.append_range(checks.Pop());
    ++result.data_files;
    progress.bytes_done += file.files->size_bytes(file.row);
    ReportProgress(options.control, progress);
  }
  if (context.manager && options.read_data && result.problems.empty())
    result.problems = context.manager->ProblemsOfKeys(options.control);
  return result;
}

}  // namespace

bool HaveSameFacts(const TableState& one, const TableState& other) {
  return FactsOf(one) == FactsOf(other);
}

VerifyResult VerifyTable(TableLog& log, const VerifyOptions& options) {
  VerifyResult result;
  RunWatched(options.control, "checking the log", [&](const Control& control) {
    VerifyOptions watched = options;
    watched.control = control;
    result = VerifyLogAndFiles(log, watched);
  });
  return result;
}

}  // namespace fluvial
