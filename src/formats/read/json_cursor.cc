#include "formats/read/json_cursor.h"

#include <array>
#include <charconv>

#include <utf8proc.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/read/number_text.h"
#include "protocol/schema.h"

namespace fluvial::formats {

char JsonCursor::SkipSpace() {
  for (; position_ < text_.size(); ++position_) {
    const char c = text_[position_];
    if (c == '\n' || (c == '\r' && text_.substr(position_, 2) != "\r\n")) {
      ++line_;
    } else if (c != ' ' && c != '\t' && c != '\r') {
      return c;
    }
  }
  return '\0';
}

bool JsonCursor::Take(char expected) {
  if (PeekCharacter() != expected) return false;
  ++position_;
  return true;
}

bool JsonCursor::TakeWord(std::string_view word) {
  if (!text_.substr(position_).starts_with(word)) return false;
  position_ += word.size();
  return true;
}

void JsonCursor::FailExpecting(std::string_view expected) {
  const std::string_view rest = text_.substr(position_);
  if (rest.empty()) {
    Fail(ErrorCode::kInvalidInput,
         "the JSON ends where {} should follow. Check whether it was cut short.", expected);
  }
  std::string_view remedy = "Correct the JSON.";
  const std::string_view before = Trim(text_.substr(0, position_));
  if (rest.starts_with('/') || rest.starts_with('#')) remedy = "JSON has no comments: remove it.";
  if (rest.starts_with('`')) remedy = "Remove the Markdown code fence.";
  if (rest.starts_with('\'')) remedy = "JSON has double quotes only.";
  if (before.ends_with(',') && (rest.starts_with(']') || rest.starts_with('}'))) {
    remedy = "Remove the comma before it.";
  }
  const std::string_view shown = Utf8Prefix(rest, 20);
  Fail(ErrorCode::kInvalidInput, "expected {} but found {}. {}", expected,
       Quoted(shown.substr(0, shown.find_first_of("\r\n", 1))), remedy);
}

JsonKind JsonCursor::Peek() {
  const char c = PeekCharacter();
  if (c == '"') return JsonKind::kString;
  if (IsDigit(c) || c == '-' || c == 'N' || c == 'I') return JsonKind::kNumber;
  if (c == '{') return JsonKind::kObject;
  if (c == '[') return JsonKind::kArray;
  if (c == 't' || c == 'f') return JsonKind::kBoolean;
  if (c == 'n') return JsonKind::kNull;
  FailExpecting("a value");
}

bool JsonCursor::Enter(char closer) {
  if (depth_ >= kMaxTypeDepth) {
    Fail(ErrorCode::kLimitExceeded, "the JSON is nested more than {} levels deep. Flatten it.",
         kMaxTypeDepth);
  }
  ++position_;
  if (Take(closer)) return false;
  ++depth_;
  return true;
}

bool JsonCursor::Continue(char closer) {
  if (Take(',')) return true;
  if (!Take(closer)) FailExpecting(closer == '}' ? "',' or '}'" : "',' or ']'");
  --depth_;
  return false;
}

std::string_view JsonCursor::ReadKey() {
  if (PeekCharacter() != '"') FailExpecting("a key in double quotes");
  const std::string_view key = ReadString();
  if (!Take(':')) FailExpecting("':'");
  return key;
}

std::string_view JsonCursor::ReadString() {
  ++position_;
  unescaped_.clear();
  while (true) {
    const char* begin = text_.data() + position_;
    const char* const end = text_.data() + text_.size();
    const char* stop = begin;
    while (stop < end && *stop != '"' && *stop != '\\' &&
           static_cast<unsigned char>(*stop) >= ' ') {
      ++stop;
    }
    position_ += stop - begin;
    if (stop == end || (*stop != '"' && *stop != '\\')) FailExpecting("the closing quote");
    ++position_;
    if (*stop == '"' && unescaped_.empty()) return {begin, stop};
    unescaped_.append(begin, stop);
    if (*stop == '"') return unescaped_;
    ReadEscape();
  }
}

void JsonCursor::ReadEscape() {
  if (!TakeWord("u")) {
    const std::size_t known = position_ < text_.size()
                                  ? std::string_view("\"\\/bfnrt").find(text_[position_])
                                  : std::string_view::npos;
    if (known == std::string_view::npos) FailExpecting("an escape such as \\n after the backslash");
    unescaped_ += "\"\\/\b\f\n\r\t"[known];
    ++position_;
    return;
  }
  const std::size_t start = position_ - 2;
  int code_point = ReadCodeUnit();
  if (code_point >= 0xD800 && code_point <= 0xDFFF) {
    const int low = code_point < 0xDC00 && TakeWord("\\u") ? ReadCodeUnit() : 0;
    if (low < 0xDC00 || low > 0xDFFF) {
      position_ = start;
      FailExpecting("a whole surrogate pair");
    }
    code_point = 0x10000 + ((code_point - 0xD800) << 10) + (low - 0xDC00);
  }
  std::array<utf8proc_uint8_t, 4> bytes{};
  unescaped_.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code_point, bytes.data()));
}

int JsonCursor::ReadCodeUnit() {
  const std::string_view digits = text_.substr(position_, 4);
  const char* begin = digits.data();
  std::uint16_t unit = 0;
  if (std::from_chars(begin, begin + digits.size(), unit, 16).ptr - begin != 4) {
    FailExpecting("four hexadecimal digits");
  }
  position_ += 4;
  return unit;
}

void JsonCursor::SkipNumber() {
  const auto take = [&](char expected) {
    if (position_ == text_.size() || text_[position_] != expected) return false;
    ++position_;
    return true;
  };
  const auto skip_digits = [&] {
    const std::size_t start = position_;
    while (position_ < text_.size() && IsDigit(text_[position_])) ++position_;
    if (position_ == start) FailExpecting("a number");
  };
  take('-');
  if (TakeWord("NaN") || TakeWord("Infinity")) return;
  if (!take('0')) skip_digits();
  if (take('.')) skip_digits();
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    skip_digits();
  }
}

std::string_view JsonCursor::ReadRaw() {
  const JsonKind kind = Peek();
  const std::size_t start = position_;
  if (kind == JsonKind::kNumber) {
    SkipNumber();
  } else if (kind == JsonKind::kString) {
    ReadString();
  } else if (kind == JsonKind::kObject) {
    ReadObject([this](std::string_view) { ReadRaw(); });
  } else if (kind == JsonKind::kArray) {
    ReadArray([this] { ReadRaw(); });
  } else if (!TakeWord("null") && !TakeWord("true") && !TakeWord("false")) {
    FailExpecting("a value");
  }
  return text_.substr(start, position_ - start);
}

}  // namespace fluvial::formats
