#include "fluvial/ingest.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "api/ingest_position.h"
#include "api/internals.h"
#include "base/control.h"
#include "base/text.h"
#include "formats/read/read_files.h"
#include "formats/stream/record_feed.h"
#include "log/transaction.h"
#include "ops/maintain/small_files.h"

namespace fluvial {
namespace {

constexpr std::size_t kMaxIngestNotices = 100;
constexpr int kMaxUnknownOutcomes = 3;
constexpr std::int64_t kMaxIngestBatchBytes = std::int64_t{1} << 30;

bool MayBeAboutRecord(const Error& error) {
  using enum ErrorCode;
  return std::ranges::contains(std::array{kInvalidInput, kAmbiguousInput, kInvalidValue,
                                          kSchemaMismatch, kConstraintViolated, kLimitExceeded},
                               error.code());
}

void ValidateIngestOptions(const IngestOptions& options) {
  const auto require = [](bool condition, std::string_view message) {
    if (!condition) Fail(ErrorCode::kInvalidArgument, "{}", message);
  };
  ValidateIngestId(options.app_id);
  require(options.batch_rows > 0, "a batch needs a row. Give --batch-rows 1 or more.");
  require(options.batch_bytes > 0 && options.batch_bytes <= kMaxIngestBatchBytes,
          "a batch is held in memory. Give --batch-size from 1 byte to 1GB.");
  require(options.batch_time.count() >= 0,
          "a time is not negative. Give --batch-seconds 0 or more.");
  require(options.compact_every >= 0, "a count is not negative. Give --compact-every 1 or more.");
  require(!options.follow || !options.finished,
          "a finished input does not grow. Give --follow or --finished, not both.");
  require(!options.read.partial_rows, "ingested rows are whole. Leave out partial_rows.");
}

class Ingestion {
 public:
  Ingestion(Table table, const std::string& path, const IngestOptions& options)
      : table_(std::move(table)),
        options_(options),
        feed_(
            path, options, [this] { return Columns(); },
            [this](std::string_view text) { Note(text); }) {}

  IngestResult Run() {
    Start();
    while (const std::size_t size = feed_.AwaitBatch()) {
      feed_.Consume(feed_.has_records() ? CommitGoodRecords(size) : size);
      if (std::exchange(is_compaction_due_, false) && !feed_.was_stopped()) Compact();
    }
    result_.stopped = feed_.was_stopped();
    return result_;
  }

 private:
  /// Rows that are written but not committed.
  struct Staged {
    Transaction transaction;
    IngestPosition position;
    std::int64_t rows;
  };

  bool is_resumable() const { return feed_.text().is_file() || options_.replay; }
  const Schema* Columns() const { return base_ ? &Internals::SchemaOf(*base_) : nullptr; }

  void Note(std::string_view text) {
    if (!options_.read.on_notice || noted_.size() == kMaxIngestNotices ||
        !noted_.emplace(text).second)
      return;
    options_.read.on_notice(noted_.size() < kMaxIngestNotices ? text
                                                              : "further notes are left out.");
  }

  /// Takes the newest version for the base, and returns the position that it has.
  std::optional<IngestPosition> Look() {
    TableLog& log = Internals::LogOf(table_);
    const StatePtr state = log.LatestOrEmpty();
    if (base_ && (!state->definition || state->definition->metadata.id !=
                                            Internals::StateOf(*base_)->definition->metadata.id))
      FailReplaced(log.context());
    if (state->definition)
      base_ = std::make_shared<Snapshot>(Internals::MakeSnapshot(log.context(), state));
    return IngestPosition::Find(*state, options_.app_id);
  }

  void Start() {
    stored_ = Look();
    if (!stored_) return;
    const std::string id = Quoted(options_.app_id);
    if (!is_resumable()) {
      if (stored_->source != IngestSource::kFile) return;
      Fail(ErrorCode::kInvalidArgument,
           "the --app-id {} has been reading a file, whose rows a pipe could bring again. If the "
           "pipe has that file from its start, give --replay; otherwise give a new --app-id.",
           id);
    }
    if (stored_->source == IngestSource::kPipes) {
      Fail(ErrorCode::kInvalidArgument,
           "the --app-id {} has read several pipes, so it has no one input to resume. Give a new "
           "--app-id.",
           id);
    }
    feed_.Resume(stored_->text, stored_->reading);
    committed_ = stored_->text;
  }

  IngestPosition PositionAfter(std::size_t size) const {
    IngestPosition next = stored_.value_or(IngestPosition());
    const formats::TextPosition text = feed_.text().PositionAfter(size);
    const bool is_of_others = next.text != committed_ || next.source == IngestSource::kPipes;
    next.source = is_of_others ? IngestSource::kPipes : IngestSource::kPipe;
    if (is_resumable()) next.source = IngestSource::kFile;
    ++next.commits;
    next.text = {next.text.bytes + text.bytes - committed_.bytes,
                 next.text.line_ends + text.line_ends - committed_.line_ends, text.checksum};
    next.reading = feed_.reading().ToJson();
    return next;
  }

  /// Absent if the first `size` bytes of the batch have no rows.
  std::optional<Staged> Stage(std::size_t size) {
    batch_notices_.clear();
    ReadFileOptions read = feed_.reading().options;
    read.control = {};
    read.refuse_new_columns = !options_.merge_schema;
    read.on_notice = [this](std::string_view text) { batch_notices_.emplace_back(text); };
    const formats::Excerpt excerpt = feed_.ExcerptOf(size);
    formats::ExcerptRows rows = formats::ReadRowsFromExcerpt(excerpt, read, Columns());
    if (rows.count == 0) return std::nullopt;

    IngestPosition position = PositionAfter(size);
    const TransactionOptions settings{.user_metadata = options_.user_metadata,
                                      .base = base_,
                                      .more_app_versions = position.ToAppVersions(options_.app_id)};
    Transaction transaction = Internals::BeginOneCall(table_, settings);
    if (!base_ && Internals::LogOf(transaction).definition()) FailAsCreated();
    WriteOptions write{.partition_by = options_.partition_by,
                       .target_file_bytes = options_.target_file_bytes};
    if (options_.merge_schema) write.schema_mode = SchemaMode::kMerge;
    if (result_.commits == 0) write.properties = options_.properties;
    transaction.Write(Internals::MakeStream(std::move(rows.source)), write);
    return Staged{std::move(transaction), std::move(position), rows.count};
  }

  [[noreturn]] void FailAsCreated() const {
    Fail(ErrorCode::kProtocolChanged, "another writer created {} first.", table_.location());
  }

  /// Goes on from the position that the table has now, if that can double no row.
  void Adopt(std::optional<IngestPosition> found) {
    if (found == stored_) return;
    if (is_resumable() || (found && found->source == IngestSource::kFile)) {
      Fail(ErrorCode::kConcurrentTransaction,
           "another ingest with the --app-id {} has committed to {}, so this one ends. No row was "
           "doubled. Run one at a time, and give each input its own --app-id.",
           Quoted(options_.app_id), table_.location());
    }
    stored_ = std::move(found);
  }

  /// Every attempt has the version that was looked at for its base, so of all those that follow one
  /// position, here or in other processes, the table takes only one.
  void Commit(std::size_t size) {
    std::optional<IngestPosition> doubted;  // Of an attempt that may still arrive.
    std::int64_t rows = 0;
    for (int unknown_outcomes = 0;;) {
      std::optional<IngestPosition> found = Look();
      if (doubted && found == doubted) {
        const TableContext& context = Internals::ContextOf(*base_);
        context.store->SyncFolder(context.LogFolder());
        return Record(*doubted, size, rows, base_->version());
      }
      if (unknown_outcomes == kMaxUnknownOutcomes || (doubted && found != stored_)) {
        Fail(ErrorCode::kCommitStateUnknown,
             "the store did not say whether a commit to {} arrived. Check the store.",
             table_.location());
      }
      Adopt(std::move(found));
      IngestPosition attempted;
      Version version = 0;
      try {
        std::optional<Staged> staged = Stage(size);
        if (!staged) return;
        attempted = staged->position;
        rows = staged->rows;
        const CommitResult result = std::move(staged->transaction).Commit();
        if (!result.committed) continue;
        batch_notices_.append_range(result.notices);
        version = result.version;
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kCommitStateUnknown) {
          ++unknown_outcomes;
          is_in_doubt_ = true;
          doubted = attempted;
        } else if (!error.is_conflict() && (base_ || !table_.Exists())) {
          throw;
        }
        continue;
      }
      return Record(attempted, size, rows, version);
    }
  }

  void Record(const IngestPosition& position, std::size_t size, std::int64_t rows,
              Version version) {
    if (TableLog& log = Internals::LogOf(table_); !base_)
      base_ = std::make_shared<Snapshot>(Internals::MakeSnapshot(log.context(), log.remembered()));
    stored_ = position;
    committed_ = feed_.text().PositionAfter(size);
    is_in_doubt_ = false;
    result_.rows += rows;
    ++result_.commits;
    is_compaction_due_ =
        options_.compact_every > 0 && position.commits % options_.compact_every == 0;
    for (const std::string& notice : batch_notices_) Note(notice);
    if (options_.on_commit) options_.on_commit(rows, version);
  }

  /// Absent if the first `size` bytes of the batch can be written.
  std::optional<Error> FindFault(std::size_t size) {
    try {
      Stage(size);
      return std::nullopt;
    } catch (const Error& error) {
      if (!MayBeAboutRecord(error)) throw;
      return error;
    }
  }

  /// Returns a fault that may be a record's, after which nothing is committed.
  std::optional<Error> TryToCommit(std::size_t size) {
    const std::int64_t commits_before = result_.commits;
    try {
      Commit(size);
      return std::nullopt;
    } catch (const Error& error) {
      if (!MayBeAboutRecord(error) || is_in_doubt_ || result_.commits > commits_before) throw;
      return error;
    }
  }

  /// Commits the batch, or records from before its first bad one, and returns the size of those.
  std::size_t CommitGoodRecords(std::size_t size) {
    const std::int64_t commits_before = result_.commits;
    try {
      const std::optional<Error> fault = TryToCommit(size);
      if (!fault) return size;
      const std::vector<std::size_t> ends = feed_.RecordEnds();
      // Only a commit checks the keys, so a record that breaks one is found by committing less.
      for (std::size_t count = CountGoodRecords(ends, *fault);; count /= 2) {
        const std::optional<Error> of_key = TryToCommit(ends[count - 1]);
        if (!of_key) return ends[count - 1];
        if (count == 1) throw Error(*of_key);
      }
    } catch (const Error& error) {
      // The caller's own error needs no more words, and another ingest has moved the position.
      if (result_.commits > commits_before || (error.is_conflict() && is_resumable())) throw;
      throw Error(error.code(), std::format("{}\n{}", error.what(), DescribeStop(error)));
    }
  }

  /// Those before the first that cannot be written. Throws that one's fault if there are none.
  std::size_t CountGoodRecords(std::span<const std::size_t> ends, Error fault) {
    std::size_t good = 0;
    std::size_t bad = ends.size();
    // The next batch starts with the bad record, so that is tried first.
    for (std::size_t tried = 1; tried > good && tried < bad; tried = (good + bad) / 2) {
      if (std::optional<Error> found = FindFault(ends[tried - 1])) {
        fault = std::move(*found);
        bad = tried;
      } else {
        good = tried;
      }
    }
    if (good == 0) throw Error(fault);
    return good;
  }

  std::string DescribeStop(const Error& error) const {
    const std::string& name = feed_.text().name();
    const std::int64_t line = feed_.NextRecordLine();
    if (is_in_doubt_) {
      return std::format("The batch from line {} of {} may or may not be committed. {}", line, name,
                         is_resumable() ? "The same command finds out, and goes on."
                                        : "Look at the table's history before sending it again.");
    }
    const std::string state =
        committed_.bytes == 0
            ? std::format("No row of {} is committed.", name)
            : std::format("The rows of {} before line {} are committed, and no later one.", name,
                          line);
    if (!is_resumable())
      return std::format("{} To go on, send the rows again from line {}.", state, line);
    const bool is_about_table = error.code() == ErrorCode::kSchemaMismatch &&
                                !std::string_view(error.what()).starts_with(name);
    if (!MayBeAboutRecord(error) || is_about_table) return state + " Run it again to go on.";
    if (const std::int64_t last = feed_.NextRecordLastLine(); last > line) {
      return std::format(
          "{0} Run it again to go on. The record spans the lines {1} to {2}: to leave it out, give "
          "--skip-line for each, or the rest would be read as rows. If line {1} was merely cut "
          "short, skip only that.",
          state, line, last);
    }
    return std::format("{} Run it again to go on; --skip-line {} leaves that line out.", state,
                       line);
  }

  /// The rows are safe whatever happens here, and the next round takes up what this one leaves.
  void Compact() {
    try {
      Transaction transaction = table_.Begin();
      const CommitResult result =
          JoinSmallFiles(std::move(Internals::LogOf(transaction)), options_.target_file_bytes,
                         {.stop = options_.control.stop});
      for (const std::string& notice : result.notices) Note(notice);
    } catch (const Error& error) {
      if (error.is_conflict() || error.code() == ErrorCode::kCancelled) return;
      Note(std::format("could not join small files: {}", error.what()));
    }
  }

  Table table_;
  const IngestOptions& options_;
  formats::RecordFeed feed_;
  std::shared_ptr<const Snapshot> base_;  // Null while there is no table.
  std::optional<IngestPosition> stored_;
  formats::TextPosition committed_;  // In this input, which may be one of several pipes.
  bool is_in_doubt_ = false;
  bool is_compaction_due_ = false;
  std::vector<std::string> batch_notices_;
  std::unordered_set<std::string> noted_;
  IngestResult result_;
};

}  // namespace

IngestResult Ingest(const Table& table, const std::string& path, const IngestOptions& options) {
  return AtBoundary([&] {
    ValidateIngestOptions(options);
    return Ingestion(table, path, options).Run();
  });
}

}  // namespace fluvial
