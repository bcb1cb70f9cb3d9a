#include "formats/read/type_names.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace fluvial::formats {
namespace {

using Alias = std::pair<std::string_view, std::string_view>;

constexpr auto kAliases = std::to_array<Alias>({
    {"bool", "boolean"},
    {"tinyint", "byte"},
    {"smallint", "short"},
    {"int", "integer"},
    {"bigint", "long"},
    {"text", "string"},
    {"varchar", "string"},
});

std::optional<Type> Parse(std::string_view text, int depth) {
  text = Trim(text);
  if (depth > kMaxTypeDepth) return std::nullopt;
  if (!text.ends_with('>')) {
    const auto* alias = std::ranges::find(kAliases, text, &Alias::first);
    return ParsePrimitiveType(alias == kAliases.end() ? text : alias->second);
  }
  const std::size_t open = text.find('<') + 1;
  const std::string_view inside = text.substr(open, text.size() - open - 1);
  if (text.starts_with("array<")) {
    return Parse(inside, depth + 1).transform([](Type type) {
      return Type::Array(std::move(type));
    });
  }
  const std::size_t comma = inside.find(',');
  if (!text.starts_with("map<") || comma == std::string_view::npos) return std::nullopt;
  const auto key = Parse(inside.substr(0, comma), depth + 1);
  const auto value = Parse(inside.substr(comma + 1), depth + 1);
  if (!key || !value) return std::nullopt;
  return Type::Map(*key, *value);
}

}  // namespace

Type ParseTypeName(std::string_view text) {
  if (auto type = Parse(FoldCase(text), 0)) return std::move(*type);
  Fail(
      ErrorCode::kInvalidArgument,
      "there is no type {}. Give --type one of: string, long, integer, short, byte, double, float, "
      "decimal(P,S), boolean, date, timestamp, timestamp_ntz, binary, variant, array<T>, map<K,V>.",
      Quoted(text));
}

std::optional<Type> FindChosenType(const std::map<std::string, std::string>& column_types,
                                   std::string_view path) {
  for (const auto& [name, type_name] : column_types) {
    if (EqualsIgnoringCase(name, path)) return ParseTypeName(type_name);
  }
  return std::nullopt;
}

}  // namespace fluvial::formats
