#include <arrow/c/bridge.h>

#include "api/internals.h"
#include "base/control.h"
#include "fluvial/streaming.h"
#include "ops/streams/planner.h"
#include "ops/streams/start.h"

namespace fluvial {
namespace {

constexpr std::int64_t kDefaultBatchFiles = 1000;

StreamPosition FirstPosition(TableLog& log, const SourceOptions& options) {
  if (!options.offset) {
    return StartOfStream(log, {.version = options.from_version,
                               .timestamp = options.from_timestamp,
                               .latest = options.from_latest,
                               .change_feed = options.change_feed});
  }
  StreamPosition position = StreamPosition::Parse(*options.offset);
  if (position.is_change_feed == options.change_feed) return position;
  Fail(ErrorCode::kInvalidArgument,
       "the offset is of a stream {0} the change feed. Resume it {0} that, or start a new stream.",
       position.is_change_feed ? "with" : "without");
}

BatchBounds BoundsOf(const SourceOptions& options) {
  BatchBounds bounds{options.max_files, options.max_bytes};
  if (!bounds.max_files && !bounds.max_bytes) bounds.max_files = kDefaultBatchFiles;
  bounds.Validate();
  return bounds;
}

template <typename Impl>
Impl& RequireSource(const std::unique_ptr<Impl>& impl) {
  if (!impl)
    Fail(ErrorCode::kInvalidArgument,
         "this source has been moved from. Use the one that it was moved to.");
  return *impl;
}

}  // namespace

struct StreamSource::Impl {
  Impl(Table followed, const SourceOptions& options)
      : table(std::move(followed)),
        bounds(BoundsOf(options)),
        poll_interval(options.poll_interval),
        control(options.control),
        position(FirstPosition(Internals::LogOf(table), options)),
        planner(Internals::LogOf(table), position,
                {.skip_change_commits = options.skip_change_commits,
                 .allow_schema_changes = options.allow_schema_changes}) {}

  const TableContext& context() const { return Internals::LogOf(table).context(); }

  std::unique_ptr<BatchSource> RowsOf(std::vector<FeedFile> files) const {
    if (position.is_change_feed)
      return StreamFeed(context(), {planner.table(), std::move(files)}, control);
    std::vector<FileRef> added;
    added.reserve(files.size());
    for (FeedFile& file : files) added.push_back(std::move(file.changed.file));
    return StreamFiles(context(), ScanSpec::Everything(planner.table()), std::move(added),
                       std::nullopt, control);
  }

  SourceBatch TakeBatch(StreamPosition end) {
    std::vector<FeedFile> files = planner.FilesBetween(position, end, control);
    BatchSpan span{position.ToText(), end.ToText(), std::ssize(files)};
    SourceBatch batch{Internals::MakeStream(RowsOf(std::move(files))), std::move(span)};
    position = std::move(end);
    return batch;
  }

  /// In short steps, so that a stop is soon heard.
  void Pause(std::chrono::milliseconds duration) const {
    for (; duration.count() > 0; duration -= Watch::kInterval) {
      ReportProgress(control, {.activity = "waiting"});
      context().environment->Sleep(std::min(duration, Watch::kInterval));
    }
  }

  Table table;
  BatchBounds bounds;
  std::chrono::milliseconds poll_interval;
  Control control;
  StreamPosition position;
  StreamPlanner planner;
};

StreamSource::StreamSource(const Table& table, const SourceOptions& options)
    : impl_(AtBoundary([&] {
        if (options.poll_interval.count() < 1)
          Fail(ErrorCode::kInvalidArgument, "the poll interval is too short. Give 1 ms or more.");
        return std::make_unique<Impl>(table, options);
      })) {}

StreamSource::StreamSource(StreamSource&&) noexcept = default;
StreamSource& StreamSource::operator=(StreamSource&&) noexcept = default;
StreamSource::~StreamSource() = default;

void StreamSource::GetSchema(ArrowSchema* out) const {
  AtBoundary([&] { Check(arrow::ExportSchema(*RequireSource(impl_).RowsOf({})->schema(), out)); });
}

std::string StreamSource::offset() const { return RequireSource(impl_).position.ToText(); }

std::string StreamSource::LatestOffset() {
  return AtBoundary([&] { return RequireSource(impl_).planner.EndOfLog().ToText(); });
}

std::optional<SourceBatch> StreamSource::Next(const NextOptions& options) {
  return AtBoundary([&]() -> std::optional<SourceBatch> {
    using std::chrono::milliseconds;
    Impl& source = RequireSource(impl_);
    if (options.wait.count() < 0)
      Fail(ErrorCode::kInvalidArgument, "the time to wait is negative. Give 0 or more.");
    const auto until = options.until.transform(StreamPosition::Parse);
    for (milliseconds left = options.wait;;) {
      const auto began = std::chrono::steady_clock::now();
      StreamPosition end =
          source.planner.NextEnd(source.position, source.bounds, until, source.control);
      if (end != source.position) return source.TakeBatch(std::move(end));
      if (left.count() <= 0 || (until && !end.IsBefore(*until))) return std::nullopt;
      left -= std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() - began);
      const milliseconds pause = std::min(left, source.poll_interval);
      source.Pause(pause);
      left -= pause;
    }
  });
}

}  // namespace fluvial
