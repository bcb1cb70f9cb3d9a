#include "formats/stream/record_feed.h"

#include <algorithm>

#include "base/control.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/pipes.h"
#include "formats/read/csv_footer.h"
#include "formats/read/read_options.h"
#include "formats/read/text_blocks.h"

namespace fluvial::formats {
namespace {

/// The start of an input is judged by this much, unless the input pauses before.
constexpr std::size_t kStartBytes = 2 << 20;

/// DOS programs end a file with Ctrl-Z.
bool IsBlankText(std::string_view text) {
  return text.find_first_not_of(" \t\r\n\x1A") == std::string_view::npos;
}

std::string_view WithoutLastLineEnds(std::string_view text) {
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

RecordScanner ScannerFor(const InputStart& start) {
  return RecordScanner(start.layout.transform([](const CsvLayout& csv) { return csv.dialect; }));
}

}  // namespace

RecordFeed::RecordFeed(const std::string& path, const IngestOptions& options,
                       std::function<const Schema*()> table,
                       std::function<void(std::string_view)> on_notice)
    : options_(options),
      table_(std::move(table)),
      on_notice_(std::move(on_notice)),
      given_(Reading::Anew(options.read)),
      text_(path, options.follow) {
  ValidateReadOptions({&path, 1}, options.read);
  text_.NameEncoding(options.read.encoding);
}

void RecordFeed::Resume(const TextPosition& position, const Json& reading) {
  given_ = Reading::Resumed(options_.read, reading, text_.name());
  text_.NameEncoding(given_.options.encoding);
  const auto fail = [&](std::string_view finding) {
    Fail(ErrorCode::kInvalidInput,
         "{} {} the {} bytes that the table has under the --app-id {}, so it was truncated, "
         "rotated or replaced. Go on with the old input, wherever it is now, or give this one a "
         "new --app-id.",
         text_.name(), finding, position.bytes, Quoted(options_.app_id));
  };
  std::string head;
  while (text_.bytes() < position.bytes || head.empty()) {
    const bool was_at_end = has_ended_;
    const Arrival arrival = ReadMore();
    if (failure_) std::rethrow_exception(failure_);
    if (was_stopped_) return;
    if (head.empty() && std::ssize(text_.text()) >= given_.first_row_end)
      head = text_.text().substr(0, given_.is_csv() ? given_.first_row_end : kStartBytes);
    if (!head.empty()) text_.SkipToward(position);
    const bool is_exhausted = was_at_end || (text_.is_file() && arrival == Arrival::kNothingYet);
    if (is_exhausted) fail("is shorter than");
  }
  if (text_.PositionAfter(0) != position) fail("does not start with");
  start_ = given_.is_csv() ? DetectInputStart(text_, head, false, given_, table_())
                           : InputStart{.reading = given_};
  if (!start_) fail("does not start with");
  start_.value().reading.options.encoding = text_.encoding();
  is_start_settled_ = true;
  Rescan(0);
}

std::size_t RecordFeed::AwaitBatch() {
  if (was_stopped_ && !is_start_settled_) return 0;
  // What has been read may be many batches.
  if (IsStopped()) ReadMore();
  for (bool is_silent = false;; is_silent = ReadMore() == Arrival::kNothingYet) {
    if (!is_start_settled_) DetectStart(is_silent);
    if (start_) Scan();
    const bool is_overlong = text_.text().size() - end_ > kMaxRecordBytes;
    const bool is_due = is_full_ || has_ended_ || is_overlong || IsLate();
    if (is_due && end_ > begin_ && (is_start_settled_ || has_records() || is_full_)) break;
    if (is_overlong) {
      Fail(ErrorCode::kLimitExceeded,
           "{}, line {}: the record is longer than {} MiB. Look for a quote or a brace that is "
           "never closed.",
           text_.name(), LineAt(end_), kMaxRecordBytes >> 20);
    }
    if (is_due && (is_silent || has_ended_) && !was_stopped_) NoteRemainder();
    if (failure_) std::rethrow_exception(failure_);
    if (has_ended_) return 0;
  }
  if (!std::exchange(is_start_settled_, true))
    std::ranges::for_each(start_.value().notices, on_notice_);
  if (has_ended_ && !was_stopped_ && end_ == text_.text().size()) NoteTotals();
  return end_;
}

/// Asking the caller lets it tell of a signal that has yet to reach its stop token.
bool RecordFeed::IsStopped() {
  try {
    ReportProgress(options_.control, {.activity = "ingesting", .bytes_done = text_.bytes()});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled) throw;
    was_stopped_ = true;
  }
  return was_stopped_;
}

Arrival RecordFeed::ReadMore() {
  if (has_ended_) return Arrival::kEnd;
  // After a stop one more read takes what a pipe already holds.
  const std::chrono::milliseconds patience(IsStopped() ? 0 : kStopCheckMillis);
  Arrival arrival = Arrival::kEnd;
  try {
    arrival = text_.Read(patience, EndsForGood());
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  // The signal that stops us may be what ended the pipe, in the middle of a line.
  if (arrival == Arrival::kEnd) IsStopped();
  has_ended_ = arrival == Arrival::kEnd || was_stopped_;
  if (arrival == Arrival::kSome && !waiting_since_) waiting_since_ = Clock::now();
  return arrival;
}

bool RecordFeed::EndsForGood() const {
  return !was_stopped_ && !failure_ && (options_.finished || !(text_.is_file() || options_.replay));
}

bool RecordFeed::IsLate() const {
  return waiting_since_ && std::chrono::duration_cast<std::chrono::milliseconds>(
                               Clock::now() - *waiting_since_) >= options_.batch_time;
}

void RecordFeed::DetectStart(bool is_silent) {
  const std::size_t size = text_.text().size();
  const bool must_decide = has_ended_ || size >= kStartBytes || IsLate();
  const bool is_known = size == detected_bytes_ || (start_ && detected_bytes_ >= kStartBytes);
  if ((is_known && !has_ended_) || !(is_silent || must_decide)) return;
  start_.reset();
  begin_ = end_ = 0;
  try {
    start_ =
        DetectInputStart(text_, text_.text(), !(has_ended_ && EndsForGood()), given_, table_());
  } catch (const Error& error) {
    // The next lines may well clear it up.
    if (must_decide || error.code() == ErrorCode::kUnsupportedFeature) throw;
    return;
  }
  detected_bytes_ = size;
  if (start_) Rescan(start_->data_offset);
}

void RecordFeed::Rescan(std::size_t begin) {
  scanner_ = ScannerFor(start_.value());
  begin_ = end_ = begin;
  end_line_ = LineAt(begin);
  records_ = 0;
  is_full_ = false;
  if (!text_.text().empty() && !waiting_since_) waiting_since_ = Clock::now();
}

void RecordFeed::Scan() {
  if (!SkipRestOfLine()) return;
  while (!is_full_ && end_ < text_.text().size() && SkipChosenLine()) {
    const std::string_view rest = text_.text().substr(end_);
    std::size_t size = scanner_.Next(rest);
    if (size == 0 && has_ended_ && EndsForGood() && !IsBlankText(rest)) size = rest.size();
    if (size == 0 || size > kMaxRecordBytes) return;
    const std::string_view record = rest.substr(0, size);
    end_ += size;
    if (!options_.skip_lines.empty()) end_line_ += CountLineEnds(record);
    if (IsRecord(record)) ++records_;
    is_full_ = !was_stopped_ && (records_ >= options_.batch_rows ||
                                 std::cmp_greater_equal(end_ - begin_, options_.batch_bytes));
  }
}

/// A CSV row that was taken for the last may get its line end later. Returns false while it waits.
bool RecordFeed::SkipRestOfLine() {
  const std::string_view text = text_.text();
  if (end_ > 0 || text_.previous() == '\n' || text.empty() || !reading().is_csv()) return true;
  if (text_.previous() == '\r') {
    if (text[0] == '\n') Rescan(1);
  } else if (text[0] == '\n' || text[0] == '\r') {
    if (text == "\r") return false;
    Rescan(text.starts_with("\r\n") ? 2 : 1);
  } else {
    Fail(ErrorCode::kInvalidInput,
         "{}, line {}: the table has this row as it was when the input had ended, but it has "
         "grown since. Correct the row in the table, and put a line end after byte {} and no more "
         "of the row.",
         text_.name(), LineAt(0), text_.bytes());
  }
  return true;
}

/// Returns false if the scan cannot go on for now.
bool RecordFeed::SkipChosenLine() {
  while (options_.skip_lines.contains(end_line_)) {
    // A batch is one stretch of text.
    is_full_ = end_ > begin_;
    if (is_full_) return false;
    const std::string_view rest = text_.text().substr(end_);
    const std::size_t size = RecordScanner(CsvDialect{.quoting = false}).Next(rest);
    if (size == 0) return false;
    on_notice_(std::format("{}: left out line {}.", text_.name(), end_line_));
    Rescan(end_ + size);
  }
  return true;
}

bool RecordFeed::IsRecord(std::string_view text) const {
  return reading().options.keep_empty_rows || !IsBlankText(text);
}

void RecordFeed::NoteRemainder() {
  const std::string_view rest = text_.text().substr(end_);
  if (failure_ || IsBlankText(rest)) return;
  const std::int64_t line = LineAt(end_);
  if (!has_ended_) {
    if (!start_ || noted_line_ == line || CountLineEnds(rest) < 2) return;
    noted_line_ = line;
    on_notice_(std::format("{}, line {}: waiting for a quote or a brace to be closed.",
                           text_.name(), line));
  } else if (!EndsForGood()) {
    on_notice_(std::format(
        "{}, line {}: {} bytes wait, since {}. If nothing will follow, give --finished.",
        text_.name(), line, rest.size(),
        start_ ? "their record has not ended" : "no whole row is seen under a header"));
  }
}

void RecordFeed::NoteTotals() {
  const Excerpt last = ExcerptOf(end_);
  if (last.layout == nullptr || options_.read.skip_footer) return;
  if (const auto line = FindTotals(last.text, last.layout->dialect, last.first_line)) {
    on_notice_(std::format("{}, line {}: the row looks like totals, but is read as data.",
                           last.name, *line));
  }
}

std::int64_t RecordFeed::LineAt(std::size_t offset) const {
  const std::string_view passed = text_.text().substr(0, offset);
  const bool ends_line = text_.previous() == '\r' && text_.text().starts_with('\n');
  return 1 + text_.line_ends() + CountLineEnds(passed) - (ends_line && offset > 0 ? 1 : 0);
}

std::int64_t RecordFeed::NextRecordLine() const {
  const bool has_empty_rows = reading().options.keep_empty_rows;
  return LineAt(has_empty_rows ? begin_ : text_.text().find_first_not_of(" \t\r\n", begin_));
}

std::int64_t RecordFeed::NextRecordLastLine() const {
  const std::vector<std::size_t> ends = RecordEnds();
  return LineAt(WithoutLastLineEnds(text_.text().substr(0, ends.empty() ? 0 : ends[0])).size());
}

std::vector<std::size_t> RecordFeed::RecordEnds() const {
  std::vector<std::size_t> ends;
  RecordScanner scanner = ScannerFor(start_.value());
  for (std::size_t at = begin_; at < end_;) {
    const std::string_view rest = text_.text().substr(at);
    const std::size_t found = scanner.Next(rest);
    const std::size_t size = std::min(found > 0 ? found : rest.size(), end_ - at);
    at += size;
    if (IsRecord(rest.substr(0, size))) ends.push_back(at);
  }
  return ends;
}

Excerpt RecordFeed::ExcerptOf(std::size_t size) {
  InputStart& start = start_.value();
  const std::string_view text = text_.text().substr(begin_, size - begin_);
  return {.name = text_.name(),
          .format = start.reading.options.format.value(),
          .encoding = text_.encoding(),
          // So that an object that is cut short is reported on its own line.
          .text = start.layout ? text : WithoutLastLineEnds(text),
          .first_line = LineAt(begin_),
          .layout = start.layout ? &*start.layout : nullptr,
          .spelling = &start.reading.spelling};
}

void RecordFeed::Consume(std::size_t size) {
  text_.Consume(size);
  // What is left of a batch is still due.
  if (size == end_) waiting_since_.reset();
  Rescan(0);
}

}  // namespace fluvial::formats
