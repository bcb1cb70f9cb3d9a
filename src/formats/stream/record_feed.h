#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fluvial/ingest.h"
#include "formats/stream/input_start.h"
#include "formats/stream/record_scanner.h"

namespace fluvial::formats {

/// Gathers the whole records of a pipe or a growing file into batches.
class RecordFeed {
 public:
  /// The options must outlive it. `table` gives the table's columns, or null if there is none.
  RecordFeed(const std::string& path, const IngestOptions& options,
             std::function<const Schema*()> table, std::function<void(std::string_view)> on_notice);

  const TextFeed& text() const { return text_; }
  bool was_stopped() const { return was_stopped_; }

  /// Skips what was read before. Throws kInvalidInput if this input does not start with that.
  void Resume(const TextPosition& position, const Json& reading);

  /// Waits until a batch is due, and returns its size in text(). At the end, and after a stop, that
  /// is 0. If the input fails, the whole records before the failure come first.
  std::size_t AwaitBatch();

  /// Where each record of the batch ends. Blank lines go with the record after them.
  std::vector<std::size_t> RecordEnds() const;

  /// The line on which the first record of the batch starts.
  std::int64_t NextRecordLine() const;

  /// The line on which it ends.
  std::int64_t NextRecordLastLine() const;

  /// Whether the batch has more than blank lines.
  bool has_records() const { return records_ > 0; }

  /// The first `size` bytes of the batch. It lasts until the feed moves on.
  Excerpt ExcerptOf(std::size_t size);
  const Reading& reading() const { return start_.value().reading; }

  /// Moves past the first `size` bytes of the batch.
  void Consume(std::size_t size);

 private:
  using Clock = std::chrono::steady_clock;

  bool IsStopped();
  Arrival ReadMore();
  bool EndsForGood() const;
  bool IsLate() const;
  void DetectStart(bool is_silent);
  void Rescan(std::size_t begin);
  void Scan();
  bool SkipRestOfLine();
  bool SkipChosenLine();
  bool IsRecord(std::string_view text) const;
  void NoteRemainder();
  void NoteTotals();
  std::int64_t LineAt(std::size_t offset) const;

  const IngestOptions& options_;
  std::function<const Schema*()> table_;
  std::function<void(std::string_view)> on_notice_;
  Reading given_;
  TextFeed text_;

  std::optional<InputStart> start_;
  /// Until a batch has been handed out, more text may change what is made of the start.
  bool is_start_settled_ = false;
  std::size_t detected_bytes_ = 0;

  RecordScanner scanner_;
  std::size_t begin_ = 0;  // The batch lies between these two in the text.
  std::size_t end_ = 0;
  std::int64_t end_line_ = 1;
  std::int64_t records_ = 0;
  bool is_full_ = false;
  /// When the oldest text that waits arrived.
  std::optional<Clock::time_point> waiting_since_;
  std::int64_t noted_line_ = 0;

  bool has_ended_ = false;
  bool was_stopped_ = false;
  std::exception_ptr failure_;
};

}  // namespace fluvial::formats
