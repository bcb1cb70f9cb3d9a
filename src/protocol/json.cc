#include "protocol/json.h"

#include "protocol/schema.h"

namespace fluvial {
namespace {

// A level of a schema takes three of JSON. Copying and printing recurse, so depth needs a limit.
constexpr int kMaxJsonDepth = 3 * kMaxTypeDepth + 64;

int DepthOf(std::string_view text) {
  int depth = 0;
  int deepest = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      deepest = std::max(deepest, ++depth);
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  return deepest;
}

}  // namespace

Json ParseJson(std::string_view text) {
  if (DepthOf(text) > kMaxJsonDepth) {
    Fail(ErrorCode::kCorruptLog, "JSON is nested more than {} levels deep", kMaxJsonDepth);
  }
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) Fail(ErrorCode::kCorruptLog, "it is not valid JSON");
  return json;
}

std::string ToText(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Json* FindMember(const Json& object, std::string_view key) {
  const auto member = object.find(key);
  return member == object.end() || member->is_null() ? nullptr : &*member;
}

const Json& RequiredMember(const Json& object, std::string_view key) {
  const Json* member = FindMember(object, key);
  if (member == nullptr) Fail(ErrorCode::kCorruptLog, "the field '{}' is missing", key);
  return *member;
}

}  // namespace fluvial
