#include "formats/read/csv_tokenizer.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "formats/read/spelling.h"
#include "formats/read/text_blocks.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

/// A word in which the lowest bit that is set lies in the first byte of `word` that equals `c`.
std::uint64_t MatchByte(std::uint64_t word, char c) {
  constexpr std::uint64_t kLowBits = 0x0101010101010101;
  const std::uint64_t difference = word ^ (kLowBits * static_cast<unsigned char>(c));
  return (difference - kLowBits) & ~difference & (kLowBits << 7);
}

bool StartsField(std::string_view text, std::size_t position, char delimiter) {
  while (position > 0 && text[position - 1] == ' ' && delimiter != ' ') --position;
  return position == 0 || text[position - 1] == delimiter || IsLineEnd(text[position - 1]);
}

/// Whether the character at `position`, inside quotes, only serves to make the next one text.
bool IsEscape(std::string_view text, std::size_t position, char escape) {
  if (position + 1 == text.size()) return false;
  const char next = text[position + 1];
  return text[position] == escape ? next == '"' || next == escape
                                  : text[position] == '"' && next == '"';
}

/// The quote that closes the one at `open`.
std::size_t FindClosingQuote(std::string_view text, std::size_t open, char escape) {
  if (escape != '"') {
    for (std::size_t i = open + 1; i < text.size(); ++i) {
      if (IsEscape(text, i, escape)) {
        ++i;
      } else if (text[i] == '"') {
        return i;
      }
    }
    return kNowhere;
  }
  std::size_t close = text.find('"', open + 1);
  while (close != kNowhere && close + 1 < text.size() && text[close + 1] == '"') {
    close = text.find('"', close + 2);
  }
  return close;
}

}  // namespace

bool IsBlank(const CsvField& field) { return !field.quoted && TrimValue(field.text).empty(); }

CsvTokenizer::CsvTokenizer(std::string_view text, CsvDialect dialect, std::int64_t first_line,
                           std::size_t max_fields)
    : text_(text),
      next_(text.data()),
      end_(text.data() + text.size()),
      dialect_(dialect),
      max_fields_(max_fields),
      row_line_(first_line),
      next_line_(first_line) {}

const char* CsvTokenizer::FindFieldEnd(const char* start) const {
  static_assert(std::endian::native == std::endian::little);
  const char delimiter = dialect_.delimiter;
  for (std::uint64_t word = 0; end_ - start >= 8; start += 8) {
    std::memcpy(&word, start, sizeof word);
    const std::uint64_t found =
        MatchByte(word, delimiter) | MatchByte(word, '\n') | MatchByte(word, '\r');
    if (found != 0) return start + std::countr_zero(found) / 8;
  }
  while (start < end_ && *start != delimiter && !IsLineEnd(*start)) ++start;
  return start;
}

CsvTokenizer::Status CsvTokenizer::ReadQuoted(const char*& position, CsvField& field) {
  const std::string_view rest(position, end_);
  const std::size_t close = FindClosingQuote(rest, 0, dialect_.escape);
  if (close == kNowhere) return Status::kUnclosedQuote;
  field = {rest.substr(1, close - 1), true};
  bool has_escape = false;
  bool has_control = false;
  for (const char c : field.text) {
    has_escape |= c == '"' || c == dialect_.escape;
    has_control |= static_cast<unsigned char>(c) <= '\r';
  }
  if (has_control) next_line_ += CountLineEnds(field.text);
  if (has_escape) {
    std::string& plain = unescaped_.emplace_back();
    for (std::size_t i = 0; i < field.text.size(); ++i) {
      if (IsEscape(field.text, i, dialect_.escape)) ++i;
      plain += field.text[i];
    }
    field.text = plain;
  }
  position += close + 1;
  while (position < end_ && *position == ' ' && dialect_.delimiter != ' ') ++position;
  const bool ends = position == end_ || *position == dialect_.delimiter || IsLineEnd(*position);
  return ends ? Status::kRow : Status::kTextAfterQuote;
}

CsvTokenizer::Status CsvTokenizer::Next() {
  row_line_ = next_line_;
  field_count_ = 0;
  if (!unescaped_.empty()) unescaped_.clear();
  if (next_ == end_) return Status::kEnd;

  const char* position = next_;
  for (;; ++position) {
    if (field_count_ == fields_.size()) {
      if (field_count_ == max_fields_) return Status::kTooManyFields;
      fields_.emplace_back();
    }
    CsvField& field = fields_[field_count_];
    const char* first = position;
    while (first < end_ && *first == ' ' && dialect_.delimiter != ' ') ++first;
    if (first < end_ && *first == '"' && dialect_.quoting) {
      position = first;
      if (const Status status = ReadQuoted(position, field); status != Status::kRow) return status;
    } else {
      const char* stop = FindFieldEnd(first);
      field = {{position, stop}, false};
      position = stop;
    }
    ++field_count_;
    if (position == end_ || *position != dialect_.delimiter) break;
  }
  const bool crlf = end_ - position >= 2 && position[0] == '\r' && position[1] == '\n';
  next_ = std::min(end_ - position, std::ptrdiff_t{crlf ? 2 : 1}) + position;
  ++next_line_;
  return Status::kRow;
}

std::int64_t CsvTokenizer::LineOf(std::size_t field) const {
  std::int64_t line = row_line_;
  for (const CsvField& before : fields().first(std::min(field, field_count_))) {
    line += CountLineEnds(before.text);
  }
  return line;
}

std::size_t FindCsvCut(std::string_view text, CsvDialect dialect) {
  // A CR at the very end may be half of a CRLF.
  if (text.ends_with('\r')) text.remove_suffix(1);
  std::size_t cut = 0;
  for (std::size_t position = 0; position < text.size();) {
    std::size_t open = dialect.quoting ? text.find('"', position) : kNowhere;
    while (open != kNowhere && !StartsField(text, open, dialect.delimiter)) {
      open = text.find('"', open + 1);
    }
    for (std::size_t end = std::min(open, text.size()); end > position; --end) {
      if (IsLineEnd(text[end - 1])) {
        cut = end;
        break;
      }
    }
    const std::size_t close =
        open == kNowhere ? kNowhere : FindClosingQuote(text, open, dialect.escape);
    if (close == kNowhere) break;
    position = close + 1;
  }
  return cut;
}

}  // namespace fluvial::formats
