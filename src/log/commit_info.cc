#include "log/commit_info.h"

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "base/text.h"

namespace fluvial {
namespace {

// Everyone who opens the table parses these.
constexpr std::size_t kMaxInfoBytes = 1 << 20;
constexpr std::size_t kMaxInfoNameBytes = 1000;
constexpr int kMaxInfoValues = 10'000;
constexpr int kMaxInfoDepth = 32;

constexpr auto kGeneratedFields = std::to_array<std::string_view>(
    {"engineInfo", "inCommitTimestamp", "isBlindAppend", "isolationLevel", "operation",
     "operationMetrics", "readVersion", "tags", "timestamp", "txnId", "version"});
// Spark or delta-rs reads these into typed fields, and fails on another type.
constexpr auto kTextFields = std::to_array<std::string_view>(
    {"clientVersion", "clusterId", "userId", "userMetadata", "userName"});
constexpr auto kTextObjectFields = std::to_array<std::string_view>({"job", "notebook"});

void RequireInfoSize(bool fits) {
  if (fits) return;
  Fail(ErrorCode::kLimitExceeded,
       "a commit's own information can have 1 MiB, {} values, {} levels and names of {} bytes. "
       "Store the rest elsewhere.",
       kMaxInfoValues, kMaxInfoDepth, kMaxInfoNameBytes);
}

Json ParseInfoValue(const std::string& name, const std::string& text, int& value_count) {
  const auto bound = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (event == key) {
      RequireInfoSize(parsed.get_ref<const std::string&>().size() <= kMaxInfoNameBytes);
    } else if (event != object_end && event != array_end) {
      RequireInfoSize(++value_count <= kMaxInfoValues && depth <= kMaxInfoDepth);
    }
    return true;
  };
  Json json = Json::parse(text, bound, /*allow_exceptions=*/false);
  if (json.is_discarded() || text.contains('\0'))
    Fail(ErrorCode::kInvalidArgument,
         "the commit information {} is {}, which is not JSON. Correct it.", Quoted(name),
         Quoted(text));
  return json;
}

void RequireInfoType(const std::string& name, const Json& value) {
  const auto require = [&](bool holds, std::string_view type) {
    if (holds) return;
    Fail(ErrorCode::kInvalidArgument,
         "the commit information {} must be {}, or other engines could not read the history. Give "
         "that, or choose another name.",
         Quoted(name), type);
  };
  const auto is_text = [](const Json& each) { return each.is_string() || each.is_null(); };
  if (std::ranges::contains(kTextFields, name)) require(value.is_string(), "a string");
  if (std::ranges::contains(kTextObjectFields, name))
    require(value.is_object() && std::ranges::all_of(value, is_text), "an object of strings");
  if (name == "operationParameters") require(value.is_object(), "an object");
}

void AddOptionText(const char* name, const std::optional<std::string>& text, std::string_view what,
                   Json& info) {
  if (!text) return;
  if (!IsValidUtf8(*text))
    Fail(ErrorCode::kInvalidArgument, "the {} {} is not UTF-8. Convert it.", what, Quoted(*text));
  if (info.contains(name) && info[name] != *text)
    Fail(ErrorCode::kInvalidArgument,
         "the {} is also given as the commit information {}. Give one.", what, Quoted(name));
  info[name] = *text;
}

}  // namespace

Json CallersCommitInfo(const TransactionOptions& options) {
  Json info = Json::object();
  std::size_t bytes = 0;
  int value_count = 0;
  for (const auto& [name, text] : options.commit_info) {
    bytes += name.size() + text.size();
    RequireInfoSize(bytes <= kMaxInfoBytes && name.size() <= kMaxInfoNameBytes);
    if (!IsValidUtf8(name))
      Fail(ErrorCode::kInvalidArgument, "the name {} is not UTF-8. Convert it.", Quoted(name));
    if (std::ranges::contains(kGeneratedFields, name))
      Fail(ErrorCode::kInvalidArgument,
           "the commit information {} is Fluvial's to write. Choose another name.", Quoted(name));
    Json value = ParseInfoValue(name, text, value_count);
    RequireInfoType(name, value);
    if (name == "operationParameters") {
      for (Json& parameter : value) {
        if (!parameter.is_string()) parameter = ToText(parameter);
      }
    }
    info[name] = std::move(value);
  }
  AddOptionText("userMetadata", options.user_metadata, "user metadata", info);
  AddOptionText("userName", options.user_name, "user name", info);
  if (!info.contains("userName")) info["userName"] = SystemUserName();
  return info;
}

}  // namespace fluvial
