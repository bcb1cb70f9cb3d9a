#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fluvial/error.h"

namespace fluvial::formats {

enum class JsonKind { kNull, kBoolean, kNumber, kString, kObject, kArray };

/// Walks through JSON text. Numbers stay text, so that no digit is lost, and NaN and Infinity count
/// as numbers, since Python writes them. A syntax error throws kInvalidInput, and position() is
/// then where it is.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view text, std::int64_t first_line = 1)
      : text_(text), line_(first_line) {}

  std::size_t position() const { return position_; }
  std::int64_t line() const { return line_; }

  /// Goes back, for an error to be reported there.
  void Rewind(std::size_t position) { position_ = position; }

  /// Skips white space, and returns the next character; at the end, NUL.
  char PeekCharacter() {
    if (position_ < text_.size() && text_[position_] > ' ') return text_[position_];
    return SkipSpace();
  }
  bool AtEnd() { return PeekCharacter() == '\0' && position_ == text_.size(); }
  bool Take(char expected);
  /// Unlike Take, it does not skip white space first.
  bool TakeWord(std::string_view word);

  /// The kind of the value that comes next.
  JsonKind Peek();

  /// The content of a string. It lasts until the next string is read.
  std::string_view ReadString();

  /// Any value, as it is written.
  std::string_view ReadRaw();

  /// Calls `on_member(key)` for each, which must read the value. The key lasts until it does.
  template <typename Function>
  void ReadObject(const Function& on_member) {
    for (bool more = Enter('}'); more; more = Continue('}')) on_member(ReadKey());
  }

  /// Calls `on_element()` for each, which must read it.
  template <typename Function>
  void ReadArray(const Function& on_element) {
    for (bool more = Enter(']'); more; more = Continue(']')) on_element();
  }

  [[noreturn]] void FailExpecting(std::string_view expected);

 private:
  char SkipSpace();
  bool Enter(char closer);
  bool Continue(char closer);
  std::string_view ReadKey();
  void ReadEscape();
  int ReadCodeUnit();
  void SkipNumber();

  std::string_view text_;
  std::size_t position_ = 0;
  std::int64_t line_;
  int depth_ = 0;
  std::string unescaped_;
};

}  // namespace fluvial::formats
