#include <simdjson.h>

#include "base/text.h"
#include "protocol/statistics.h"

namespace fluvial {
namespace {

/// Each member but those that are restated, after a comma. Empty if the text is no JSON object.
std::string OtherMembers(std::string_view json, bool keep_tightness) {
  const simdjson::padded_string padded(json);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  simdjson::ondemand::object object;
  if (parser.iterate(padded).get(document) != simdjson::SUCCESS ||
      document.get_object().get(object) != simdjson::SUCCESS)
    return "";
  std::string members;
  for (auto member : object) {
    std::string_view key;
    std::string_view value;
    if (member.unescaped_key().get(key) != simdjson::SUCCESS ||
        member.value().raw_json().get(value) != simdjson::SUCCESS)
      return "";
    if (key == "numRecords" || (key == "tightBounds" && !keep_tightness)) continue;
    AppendJsonString(key, members += ',');
    (members += ':') += value;
  }
  return members;
}

}  // namespace

std::string RestatedStatistics(std::string_view json, std::int64_t row_count,
                               bool has_deleted_rows) {
  return R"({"numRecords":)" + std::to_string(row_count) + OtherMembers(json, !has_deleted_rows) +
         (has_deleted_rows ? R"(,"tightBounds":false})" : "}");
}

}  // namespace fluvial
