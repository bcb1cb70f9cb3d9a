#include "formats/stream/record_scanner.h"

namespace fluvial::formats {
namespace {

/// The position after the line end at `at`, or 0 for a CR that may be half of a CRLF.
std::size_t AfterLineEnd(std::string_view text, std::size_t at) {
  if (text[at] == '\n') return at + 1;
  if (at + 1 == text.size()) return 0;
  return at + (text[at + 1] == '\n' ? 2 : 1);
}

}  // namespace

std::size_t RecordScanner::Next(std::string_view text) {
  const std::size_t size = dialect_ ? NextCsv(text, *dialect_) : NextJson(text);
  if (size > 0) *this = RecordScanner(dialect_);
  return size;
}

std::size_t RecordScanner::NextCsv(std::string_view text, CsvDialect dialect) {
  for (; scanned_ < text.size(); ++scanned_) {
    const char c = text[scanned_];
    if (state_ == State::kQuoted) {
      if (c == dialect.escape) state_ = State::kEscaped;
      if (c == '"') state_ = State::kAfterQuote;
    } else if (state_ == State::kEscaped ||
               (c == '"' && dialect.quoting && state_ != State::kPlain)) {
      state_ = State::kQuoted;
    } else if (c == '\n' || c == '\r') {
      return AfterLineEnd(text, scanned_);
    } else if (c == dialect.delimiter) {
      state_ = State::kFieldStart;
    } else if (c != ' ' || state_ != State::kFieldStart) {
      state_ = State::kPlain;
    }
  }
  return 0;
}

void RecordScanner::TakeJsonToken(char c) {
  if (c == '"') state_ = State::kQuoted;
  if (c == '{') ++depth_;
  if (c == '}' && depth_ > 0) --depth_;
  last_token_ = c;
  open_line_end_ = 0;
}

std::size_t RecordScanner::NextJson(std::string_view text) {
  for (; scanned_ < text.size(); ++scanned_) {
    const char c = text[scanned_];
    const bool is_in_string = state_ == State::kQuoted || state_ == State::kEscaped;
    if (c == '\n' || c == '\r') {
      if (depth_ > 0 && !is_in_string) {
        open_line_end_ = scanned_ + 1;
      } else if (const std::size_t end = AfterLineEnd(text, scanned_)) {
        return end;
      } else {
        break;
      }
    } else if (state_ == State::kEscaped) {
      state_ = State::kQuoted;
    } else if (is_in_string) {
      if (c == '\\') state_ = State::kEscaped;
      if (c == '"') state_ = State::kPlain;
    } else if (c != ' ' && c != '\t') {
      if (c == '{' && depth_ == 0 && last_token_ == '}') return scanned_;
      // No object may start here, so the line before was cut short, and would never be closed.
      if (c == '{' && open_line_end_ > 0 && !std::string_view(":,[").contains(last_token_))
        return open_line_end_;
      TakeJsonToken(c);
    }
  }
  // Nothing that follows a closed object can change it.
  return depth_ == 0 && last_token_ == '}' ? scanned_ : 0;
}

}  // namespace fluvial::formats
