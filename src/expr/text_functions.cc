#include <algorithm>
#include <array>
#include <ranges>
#include <string>
#include <vector>

#include <utf8proc.h>

#include "base/text.h"
#include "expr/coercion.h"
#include "expr/functions.h"
#include "expr/lists.h"
#include "expr/scalar.h"
#include "expr/unicode.h"

// The string functions that filters seldom use, and that therefore share one loop.

namespace fluvial::expr {
namespace {

using std::int64_t;
using std::string_view;

/// For functions that in Spark give a binary for a binary.
NodePtr MakeOfText(string_view letters, const Nodes& arguments, Constant (*function)(const Row&)) {
  if (arguments[0]->type.kind == TypeKind::kBinary) {
    Fail(ErrorCode::kInvalidExpression,
         "this function is not supported for a binary. Use substring, or cast it to STRING.");
  }
  return MakeTyped(TypeKind::kString, letters, arguments, function);
}

Constant LeftPart(const Row& row) {
  return std::string(Utf8Prefix(row.Text(0), std::max<int64_t>(row.Integer(1), 0)));
}

Constant RightPart(const Row& row) {
  const string_view text = row.Text(0);
  const int64_t skipped = std::max<int64_t>(CountCharacters(text) - row.Integer(1), 0);
  return std::string(text.substr(Utf8Prefix(text, skipped).size()));
}

std::string Repetition(string_view text, int64_t times) {
  constexpr int64_t kMaxRepeatedBytes = 16 << 20;
  if (times <= 0) return "";
  const int64_t bytes = std::ssize(text) * times;
  if (times > 1 && bytes > kMaxRepeatedBytes) {
    Fail(ErrorCode::kLimitExceeded,
         "repeating or padding would make a value of over {} MiB. Give a smaller count.",
         kMaxRepeatedBytes >> 20);
  }
  std::string repeated(text);
  repeated.reserve(bytes);
  while (std::ssize(repeated) < bytes) repeated.append(repeated, 0, bytes - repeated.size());
  return repeated;
}

Constant Padded(const Row& row, bool on_left) {
  const string_view text = row.Text(0);
  const string_view pad = row.size() > 2 ? row.Text(2) : " ";
  const int64_t missing = row.Integer(1) - CountCharacters(text);
  const int64_t pad_length = CountCharacters(pad);
  if (missing <= 0 || pad_length == 0) return LeftPart(row);
  std::string padding = Repetition(pad, missing / pad_length);
  padding += Utf8Prefix(pad, missing % pad_length);
  return padding.insert(on_left ? padding.size() : 0, text);
}

std::vector<std::int32_t> CodePoints(string_view text) {
  std::vector<std::int32_t> code_points;
  while (!text.empty()) code_points.push_back(TakeCharacter(text));
  return code_points;
}

Constant Reversed(const Row& row) {
  std::string reversed;
  for (const auto c : std::views::reverse(CodePoints(row.Text(0)))) AppendCharacter(c, reversed);
  return reversed;
}

/// One character as the start of a word. Some are spelled out, as "ß" is to "Ss".
std::string TitleOf(string_view character) {
  const std::string capitals = ToUpperCase(character);
  const std::int32_t single = utf8proc_totitle(TakeCharacter(character));
  std::string title;
  if (CountCharacters(capitals) == 1 || utf8proc_category(single) == UTF8PROC_CATEGORY_LT) {
    AppendCharacter(single, title);
    return title;
  }
  // The apostrophe of "ŉ" is no letter, and an iota that was written below stays there.
  if (capitals.starts_with("ʼ")) return title.append(capitals);
  title = Utf8Prefix(capitals, 1);
  title += ToLowerCase(string_view(capitals).substr(title.size()));
  return title.ends_with("ι") ? title.replace(title.size() - 2, 2, "\u0345") : title;
}

Constant TitleCase(const Row& row) {
  std::string title;
  for (string_view rest = row.Text(0); !rest.empty();) {
    const string_view word = rest.substr(0, std::min(rest.find(' '), rest.size() - 1) + 1);
    rest.remove_prefix(word.size());
    // The word is lowered whole, for the sake of a final sigma.
    const string_view first = Utf8Prefix(word, 1);
    title += TitleOf(first) + ToLowerCase(word).substr(ToLowerCase(first).size());
  }
  return title;
}

/// Counts from 1, and is 0 if there is none.
int64_t PositionOf(string_view part, string_view text, int64_t from) {
  if (from < 1) return 0;
  if (part.empty()) return 1;
  const std::size_t found = text.find(part, Utf8Prefix(text, from - 1).size());
  return found == string_view::npos ? 0 : CountCharacters(text.substr(0, found)) + 1;
}

NodePtr Locate(const Nodes& arguments) {
  const auto locate = [](const Row& row) -> Constant {
    if (row.size() > 2 && row.is_null(2)) return int64_t{0};
    if (row.is_null(0) || row.is_null(1)) return {};
    return PositionOf(row.Text(0), row.Text(1), row.size() > 2 ? row.Integer(2) : 1);
  };
  return MakeScalar({TypeKind::kInteger}, CoerceArguments(arguments, "ssi"), locate,
                    NullArguments::kArePassed);
}

Constant Translated(const Row& row) {
  const auto from = CodePoints(row.Text(1));
  const auto to = CodePoints(row.Text(2));
  std::string text;
  for (const std::int32_t c : CodePoints(row.Text(0))) {
    const std::size_t place = std::ranges::find(from, c) - from.begin();
    if (place == from.size()) {
      AppendCharacter(c, text);
    } else if (place < to.size() && to[place] != 0) {
      AppendCharacter(to[place], text);
    }
  }
  return text;
}

Constant SplitPart(const Row& row) {
  string_view text = row.Text(0);
  const string_view delimiter = row.Text(1);
  const int64_t number = row.Integer(2);
  if (number == 0) Fail(ErrorCode::kInvalidValue, "split_part has no part 0. Count from 1 or -1.");
  std::vector<string_view> parts;
  while (!delimiter.empty() && text.contains(delimiter)) {
    parts.push_back(text.substr(0, text.find(delimiter)));
    text.remove_prefix(parts.back().size() + delimiter.size());
  }
  parts.push_back(text);
  const int64_t index = number > 0 ? number - 1 : std::ssize(parts) + number;
  return std::string(index >= 0 && index < std::ssize(parts) ? parts[index] : "");
}

/// As in Spark, occurrences of the delimiter may overlap.
Constant SubstringIndex(const Row& row) {
  const string_view text = row.Text(0);
  const string_view delimiter = row.Text(1);
  const int64_t count = row.Integer(2);
  if (delimiter.empty() || count == 0) return std::string();
  std::vector<std::size_t> places;
  for (auto at = text.find(delimiter); at != string_view::npos; at = text.find(delimiter, at + 1)) {
    places.push_back(at);
  }
  if (std::max(count, -count) > std::ssize(places)) return std::string(text);
  return std::string(count > 0 ? text.substr(0, places[count - 1])
                               : text.substr(*(places.end() + count) + delimiter.size()));
}

NodePtr CharacterOfCode(const Nodes& arguments) {
  return MakeTyped(TypeKind::kString, "l", arguments, [](const Row& row) -> Constant {
    std::string text;
    if (row.Integer(0) >= 0) AppendCharacter(static_cast<std::int32_t>(row.Integer(0) % 256), text);
    return text;
  });
}

Constant FirstCode(const Row& row) {
  string_view text = row.Text(0);
  return int64_t{text.empty() ? 0 : TakeCharacter(text)};
}

NodePtr OctetLength(const Nodes& arguments) {
  const bool is_binary = arguments[0]->type.kind == TypeKind::kBinary;
  return MakeScalar({TypeKind::kInteger},
                    {is_binary ? arguments[0] : CoerceArgument(arguments[0], TypeKind::kString)},
                    [](const Row& row) -> Constant { return std::ssize(row.Text(0)); });
}

/// Joins the elements that are not null by the separator. Null if there are none.
ArrayPtr JoinElements(Arrays arrays) {
  const ListParts lists = SplitLists(*arrays[1]);
  const auto* offsets = lists.offsets->data_as<std::int32_t>();
  const Reader separators(*arrays[0]);
  const Reader elements(*lists.children[0]);
  const int64_t rows = RowCount(arrays);
  Writer writer({TypeKind::kString}, rows);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t list = lists.rows == 1 ? 0 : row;
    std::vector<std::string> parts;
    for (int64_t i = offsets[list]; i < offsets[list + 1]; ++i) {
      if (!elements.is_null(i)) parts.emplace_back(elements.Get<string_view>(i));
    }
    if (parts.empty() || separators.is_null(row)) {
      writer.Append(std::monostate());
    } else {
      writer.Append(Join(parts, separators.Get<string_view>(row)));
    }
  }
  return writer.Finish();
}

NodePtr ConcatWithSeparator(const Nodes& arguments) {
  const Type text{TypeKind::kString};
  Nodes operands;
  for (const NodePtr& argument : arguments) {
    if (operands.empty() || argument->type.kind != TypeKind::kArray) {
      operands.push_back(CoerceArgument(argument, text.kind));
    } else {
      operands.push_back(MakeNode({.type = text,
                                   .operands = {operands[0], Coerce(argument, Type::Array(text))},
                                   .kernel = JoinElements}));
    }
  }
  const auto join = [](const Row& row) -> Constant {
    if (row.is_null(0)) return {};
    std::vector<std::string> parts;
    for (std::size_t i = 1; i < row.size(); ++i) {
      if (!row.is_null(i)) parts.emplace_back(row.Text(i));
    }
    return Join(parts, row.Text(0));
  };
  return MakeScalar(text, std::move(operands), join, NullArguments::kArePassed);
}

Constant PaddedLeft(const Row& row) { return Padded(row, true); }
Constant PaddedRight(const Row& row) { return Padded(row, false); }
Constant RepeatedText(const Row& row) { return Repetition(row.Text(0), row.Integer(1)); }
Constant InString(const Row& row) { return PositionOf(row.Text(1), row.Text(0), 1); }

NodePtr MakeText(string_view letters, const Nodes& arguments, Constant (*function)(const Row&)) {
  return MakeTyped(TypeKind::kString, letters, arguments, function);
}

constexpr auto kTextFunctions = std::to_array<Function>({
    {"concat_ws", 1, kAnyNumber, ConcatWithSeparator},
    {"left", 2, 2, [](const Nodes& a) { return MakeOfText("si", a, LeftPart); }},
    {"right", 2, 2, [](const Nodes& a) { return MakeText("si", a, RightPart); }},
    {"lpad", 2, 3, [](const Nodes& a) { return MakeOfText("sis", a, PaddedLeft); }},
    {"rpad", 2, 3, [](const Nodes& a) { return MakeOfText("sis", a, PaddedRight); }},
    {"repeat", 2, 2, [](const Nodes& a) { return MakeText("si", a, RepeatedText); }},
    {"reverse", 1, 1, [](const Nodes& a) { return MakeOfText("s", a, Reversed); }},
    {"initcap", 1, 1, [](const Nodes& a) { return MakeText("s", a, TitleCase); }},
    {"instr", 2, 2,
     [](const Nodes& a) { return MakeTyped(TypeKind::kInteger, "ss", a, InString); }},
    {"locate", 2, 3, Locate},
    {"position", 2, 3, Locate},
    {"translate", 3, 3, [](const Nodes& a) { return MakeText("sss", a, Translated); }},
    {"split_part", 3, 3, [](const Nodes& a) { return MakeText("ssi", a, SplitPart); }},
    {"substring_index", 3, 3, [](const Nodes& a) { return MakeText("ssi", a, SubstringIndex); }},
    {"ascii", 1, 1,
     [](const Nodes& a) { return MakeTyped(TypeKind::kInteger, "s", a, FirstCode); }},
    {"char", 1, 1, CharacterOfCode},
    {"chr", 1, 1, CharacterOfCode},
    {"octet_length", 1, 1, OctetLength},
});

}  // namespace

std::span<const Function> TextFunctions() { return kTextFunctions; }

}  // namespace fluvial::expr
