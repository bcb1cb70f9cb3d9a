#include "catalog/served/wire.h"

#include <array>
#include <ranges>

#include "base/text.h"
#include "storage/served/served_store.h"

namespace fluvial::catalog {
namespace {

constexpr auto kReportNames = std::to_array<const char*>(
    {"schemas", "tables", "definitions", "history", "principals", "tokens", "grants"});

}  // namespace

const char* NameOf(Report report) { return kReportNames.at(std::to_underlying(report)); }

Report ParseReport(std::string_view name) {
  const auto* found = std::ranges::find(kReportNames, name);
  if (found != kReportNames.end()) return static_cast<Report>(found - kReportNames.begin());
  Fail(ErrorCode::kInvalidArgument, "there is no report {}. /openapi.json lists them.",
       Quoted(name));
}

Json EntryToJson(const Entry& entry) {
  Json json = {{"name", entry.name.ToString()}};
  if (entry.view) json["view"] = ViewToJson(*entry.view);
  if (!entry.table) return json;
  json["table"] = {{"id", entry.table->id},
                   {"is_managed", entry.table->is_managed()},
                   {"is_purged", entry.table->care == Care::kPurged},
                   {"delta_id", entry.delta_id}};
  SetIfPresent(json["table"], "version", entry.version);
  return json;
}

Entry EntryOfJson(const Json& json, std::string_view server_url) {
  Entry entry{Name::Parse(json.at("name").get<std::string>())};
  if (const Json* view = FindMember(json, "view")) {
    entry.view = ViewOfJson(*view);
    return entry;
  }
  const Json& table = json.at("table");
  const std::int64_t id = table.at("id");
  TableRecord& record =
      entry.table.emplace(id, ServedLocation(server_url, id), std::optional(entry.name));
  if (table.at("is_managed").get<bool>()) record.care = Care::kManaged;
  if (table.at("is_purged").get<bool>()) record.care = Care::kPurged;
  entry.version = OptionalMember<Version>(table, "version");
  entry.delta_id = table.at("delta_id");
  return entry;
}

Json ListingToJson(const LogListing& listing) {
  Json files = Json::array();
  const auto add = [&](auto&& some) {
    for (const FileInfo& file : some) files.push_back(FileInfoToJson(file));
  };
  add(listing.commits | std::views::values);
  add(listing.checksums | std::views::values);
  add(listing.compactions | std::views::values |
      std::views::transform(&LogListing::Compaction::file));
  for (const LogListing::Checkpoint& checkpoint : listing.checkpoints) add(checkpoint.parts);
  Json json = {{"files", std::move(files)}, {"highest_version", listing.highest_mentioned}};
  SetIfPresent(json, "unratified_version", listing.unratified);
  return json;
}

LogListing ListingOfJson(const Json& json) {
  LogListing listing(json.at("files") | std::views::transform(FileInfoOfJson) |
                     std::ranges::to<std::vector>());
  listing.highest_mentioned = json.at("highest_version");
  listing.unratified = OptionalMember<Version>(json, "unratified_version");
  return listing;
}

Json ProblemsToJson(std::span<const Problem> problems) {
  Json json = Json::array();
  for (const Problem& each : problems)
    json.push_back({{"code", each.code}, {"location", each.location}, {"message", each.message}});
  return json;
}

std::vector<Problem> ProblemsOfJson(const Json& json) {
  std::vector<Problem> problems;
  for (const Json& each : json)
    problems.push_back({each.at("code"), each.at("location"), each.at("message")});
  return problems;
}

}  // namespace fluvial::catalog
