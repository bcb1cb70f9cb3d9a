#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "base/text.h"
#include "expr/coercion.h"
#include "expr/functions.h"
#include "expr/unicode.h"

namespace fluvial::expr {
namespace {

using std::int64_t;
using std::string_view;

Nodes AsStrings(Nodes nodes) {
  for (NodePtr& node : nodes) node = CoerceArgument(node, TypeKind::kString);
  return nodes;
}

/// Binaries stay if all are binaries.
Nodes AsStringsOrBinaries(const Nodes& nodes) {
  const auto is_binary = [](const NodePtr& node) { return node->type.kind == TypeKind::kBinary; };
  return std::ranges::all_of(nodes, is_binary) ? nodes : AsStrings(nodes);
}

template <std::string (*kConvert)(string_view)>
NodePtr ChangeCase(const Nodes& arguments) {
  RequireBinaryCollation(arguments);
  return MakeRowFunction<string_view>({TypeKind::kString}, AsStrings(arguments), Failure::kNever,
                                      kConvert);
}

NodePtr Length(const Nodes& arguments) {
  const bool bytes = arguments[0]->type.kind == TypeKind::kBinary;
  return MakeRowFunction<string_view>({TypeKind::kInteger}, AsStringsOrBinaries(arguments),
                                      Failure::kNever, [bytes](string_view text) -> int64_t {
                                        return bytes ? std::ssize(text) : CountCharacters(text);
                                      });
}

enum class Side { kLeft, kRight, kBoth };

string_view LastCharacter(string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && IsUtf8Continuation(text[start])) --start;
  return text.substr(start);
}

string_view TrimCharacters(string_view text, string_view unwanted, Side side) {
  while (side != Side::kRight && !text.empty() && unwanted.contains(Utf8Prefix(text, 1))) {
    text.remove_prefix(Utf8Prefix(text, 1).size());
  }
  while (side != Side::kLeft && !text.empty() && unwanted.contains(LastCharacter(text))) {
    text.remove_suffix(LastCharacter(text).size());
  }
  return text;
}

/// The characters to remove come first, if they are given.
NodePtr MakeTrim(Side side, Nodes arguments) {
  RequireBinaryCollation(arguments);
  if (arguments.size() == 1) {
    arguments.insert(arguments.begin(), MakeLiteral({TypeKind::kString}, std::string(" ")));
  }
  return MakeRowFunction<string_view, string_view>({TypeKind::kString},
                                                   AsStrings(std::move(arguments)), Failure::kNever,
                                                   [side](string_view unwanted, string_view text) {
                                                     return TrimCharacters(text, unwanted, side);
                                                   });
}

string_view Slice(string_view text, int64_t position, int64_t length, bool bytes) {
  int64_t start = std::max<int64_t>(position - 1, 0);
  if (position < 0) start = (bytes ? std::ssize(text) : CountCharacters(text)) + position;
  // What lies before the text counts toward the length.
  length += std::min<int64_t>(start, 0);
  if (length <= 0) return {};
  const auto prefix = [&](int64_t count) {
    return bytes ? text.substr(0, count) : Utf8Prefix(text, count);
  };
  text.remove_prefix(prefix(std::max<int64_t>(start, 0)).size());
  return prefix(length);
}

NodePtr Substring(const Nodes& arguments) {
  const NodePtr text = AsStringsOrBinaries({arguments[0]})[0];
  const NodePtr length =
      arguments.size() == 3
          ? CoerceArgument(arguments[2], TypeKind::kInteger)
          : MakeLiteral({TypeKind::kInteger}, int64_t{std::numeric_limits<std::int32_t>::max()});
  return MakeRowFunction<string_view, int64_t, int64_t>(
      text->type, {text, CoerceArgument(arguments[1], TypeKind::kInteger), length}, Failure::kNever,
      [bytes = text->type.kind == TypeKind::kBinary](string_view value, int64_t position,
                                                     int64_t count) {
        return Slice(value, position, count, bytes);
      });
}

NodePtr Concat(const Nodes& arguments) {
  Nodes operands = AsStringsOrBinaries(arguments);
  const Type type = operands[0]->type;
  operands.push_back(MakeLiteral(type, std::string()));  // The separator.
  return MakeNode({.type = type, .operands = std::move(operands), .kernel = [](Arrays arrays) {
                     return CallArrow("binary_join_element_wise", arrays);
                   }});
}

template <typename Test>
Node SearchNode(const Nodes& arguments, Test test) {
  RequireBinaryCollation(arguments);
  return {.type = {TypeKind::kBoolean},
          .operands = AsStringsOrBinaries(arguments),
          .kernel = [test](Arrays arrays) {
            return MapRows<string_view, string_view>({TypeKind::kBoolean}, arrays, test);
          }};
}

NodePtr StartsWith(const Nodes& arguments) {
  Node node = SearchNode(arguments,
                         [](string_view text, string_view part) { return text.starts_with(part); });
  if (const Node& prefix = *node.operands[1]; prefix.is_literal() && !IsNull(prefix.value)) {
    node.operation = Operation::kStartsWith;
    node.value = prefix.value;
  }
  return MakeNode(std::move(node));
}

NodePtr EndsWith(const Nodes& arguments) {
  return MakeNode(SearchNode(
      arguments, [](string_view text, string_view part) { return text.ends_with(part); }));
}

NodePtr Contains(const Nodes& arguments) {
  return MakeNode(SearchNode(
      arguments, [](string_view text, string_view part) { return text.contains(part); }));
}

std::string ReplaceAll(string_view text, string_view search, string_view replacement) {
  std::string result;
  // Writer refuses anything longer, so there is no use in filling memory with it.
  while (!search.empty() && std::in_range<std::int32_t>(result.size())) {
    const std::size_t found = text.find(search);
    if (found == string_view::npos) break;
    result.append(text.substr(0, found)).append(replacement);
    text.remove_prefix(found + search.size());
  }
  result += text;
  return result;
}

NodePtr Replace(const Nodes& arguments) {
  RequireBinaryCollation(arguments);
  Nodes operands = AsStrings(arguments);
  if (operands.size() == 2) operands.push_back(MakeLiteral({TypeKind::kString}, std::string()));
  return MakeRowFunction<string_view, string_view, string_view>(
      {TypeKind::kString}, std::move(operands), Failure::kNever, ReplaceAll);
}

constexpr auto kStringFunctions = std::to_array<Function>({
    {"lower", 1, 1, ChangeCase<ToLowerCase>},
    {"upper", 1, 1, ChangeCase<ToUpperCase>},
    {"lcase", 1, 1, ChangeCase<ToLowerCase>},
    {"ucase", 1, 1, ChangeCase<ToUpperCase>},
    {"length", 1, 1, Length},
    {"len", 1, 1, Length},
    {"char_length", 1, 1, Length},
    {"character_length", 1, 1, Length},
    {"trim", 1, 2, [](const Nodes& a) { return MakeTrim(Side::kBoth, a); }},
    {"ltrim", 1, 2, [](const Nodes& a) { return MakeTrim(Side::kLeft, a); }},
    {"rtrim", 1, 2, [](const Nodes& a) { return MakeTrim(Side::kRight, a); }},
    {"btrim", 1, 2, [](const Nodes& a) { return MakeTrim(Side::kBoth, {a.rbegin(), a.rend()}); }},
    {"substring", 2, 3, Substring},
    {"substr", 2, 3, Substring},
    {"concat", 1, kAnyNumber, Concat},
    {"startswith", 2, 2, StartsWith},
    {"endswith", 2, 2, EndsWith},
    {"contains", 2, 2, Contains},
    {"replace", 2, 3, Replace},
});

}  // namespace

std::span<const Function> StringFunctions() { return kStringFunctions; }

}  // namespace fluvial::expr
