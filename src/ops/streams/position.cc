#include "ops/streams/position.h"

#include "base/text.h"
#include "protocol/json.h"

namespace fluvial {
namespace {

constexpr std::int64_t kOffsetFormat = 1;
constexpr std::size_t kOffsetFields = 6;
constexpr std::size_t kMaxOffsetBytes = 4096;
/// Counting on from it cannot overflow.
constexpr std::uint64_t kMaxOffsetNumber = std::uint64_t{1} << 62;

[[noreturn]] void FailBadOffset(std::string_view text, std::string_view cause) {
  Fail(ErrorCode::kInvalidArgument,
       "{} is not the offset of a stream: {}. Give the text that the stream gave, unchanged.",
       Quoted(text), cause);
}

}  // namespace

StreamPosition StreamPosition::Parse(std::string_view text) {
  if (text.size() > kMaxOffsetBytes) FailBadOffset(text, "it is too long");
  std::size_t keys = 0;
  const auto count_keys = [&keys](int /*depth*/, Json::parse_event_t event, Json& /*parsed*/) {
    if (event == Json::parse_event_t::key) ++keys;
    return true;
  };
  const Json json = Json::parse(text, count_keys, /*allow_exceptions=*/false);
  if (!json.is_object() || text.contains('\0')) FailBadOffset(text, "it is no JSON object");
  const auto field = [&](const char* name, auto is_sound) -> const Json& {
    const Json* value = FindMember(json, name);
    if (value == nullptr || !std::invoke(is_sound, *value))
      FailBadOffset(text, std::format("its field '{}' is missing or has a wrong value", name));
    return *value;
  };
  const auto number = [&](const char* name) {
    const auto is_count = [](const Json& value) {
      return value.is_number_unsigned() && value.get<std::uint64_t>() < kMaxOffsetNumber;
    };
    return field(name, is_count).get<std::int64_t>();
  };
  const std::int64_t format = number("format");
  if (format > kOffsetFormat) {
    Fail(ErrorCode::kUnsupportedFeature,
         "the offset has format {}, and this release of Fluvial knows only format {}. Upgrade "
         "Fluvial.",
         format, kOffsetFormat);
  }
  if (format != kOffsetFormat) FailBadOffset(text, "there is no such format");
  const auto is_kind = [](const Json& kind) { return kind == "appends" || kind == "changes"; };
  StreamPosition position{.table_id = field("tableId", &Json::is_string).get<std::string>(),
                          .is_change_feed = field("kind", is_kind) == "changes",
                          .version = number("version"),
                          .index = number("index"),
                          .is_in_snapshot = field("inSnapshot", &Json::is_boolean).get<bool>()};
  if (keys != kOffsetFields) FailBadOffset(text, "it has an unknown or repeated field");
  return position;
}

std::string StreamPosition::ToText() const {
  return fluvial::ToText(Json{{"format", kOffsetFormat},
                              {"tableId", table_id},
                              {"kind", is_change_feed ? "changes" : "appends"},
                              {"version", version},
                              {"index", index},
                              {"inSnapshot", is_in_snapshot}});
}

}  // namespace fluvial
