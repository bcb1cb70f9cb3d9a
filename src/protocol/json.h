#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "base/error.h"

// Small JSON: schemas, and the actions that are not about files.

namespace fluvial {

/// Keeps the order of keys, so that what we write reads as Spark's does.
using Json = nlohmann::ordered_json;

/// Throws kCorruptLog if `text` is not JSON or is nested too deeply.
Json ParseJson(std::string_view text);

/// One line. Bytes that are not UTF-8 become U+FFFD.
std::string ToText(const Json& json);

/// The member, or a null pointer if it is absent or null, or `object` is no object.
const Json* FindMember(const Json& object, std::string_view key);

template <typename T>
std::optional<T> OptionalMember(const Json& object, std::string_view key) {
  const Json* member = FindMember(object, key);
  if (member == nullptr) return std::nullopt;
  try {
    return member->get<T>();
  } catch (const Json::exception&) {
    Fail(ErrorCode::kCorruptLog, "the field '{}' has the wrong type", key);
  }
}

const Json& RequiredMember(const Json& object, std::string_view key);

template <typename T>
T RequiredMember(const Json& object, std::string_view key) {
  RequiredMember(object, key);
  return *OptionalMember<T>(object, key);  // NOLINT(bugprone-unchecked-optional-access)
}

template <typename T>
void SetIfPresent(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

}  // namespace fluvial
