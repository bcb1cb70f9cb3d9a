#include "api/ingest_position.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "ops/streams/sink_progress.h"

namespace fluvial {
namespace {

constexpr auto kIngestSources = std::to_array<std::string_view>({"file", "pipe", "pipes"});
constexpr int kChecksumBits = 32;

std::string PartId(const std::string& app_id, std::string_view part) {
  return std::format("{}{}{}", app_id, kIngestInfix, part);
}

}  // namespace

std::optional<IngestPosition> IngestPosition::Find(const TableState& state,
                                                   const std::string& app_id) {
  const auto& apps = state.app_transactions;
  const auto bytes = apps.find(app_id);
  const auto lines = apps.find(PartId(app_id, "lines"));
  const auto check = apps.find(PartId(app_id, "check"));
  if (bytes == apps.end() && check == apps.end()) return std::nullopt;
  const bool is_whole = bytes != apps.end() && lines != apps.end() && check != apps.end();
  const std::string prefix = PartId(app_id, "reading");
  for (auto app = apps.lower_bound(prefix);
       is_whole && app != apps.end() && app->first.starts_with(prefix); ++app) {
    if (app->second.version != check->second.version >> kChecksumBits) continue;
    Json reading = ParseJson(app->first.substr(prefix.size()));
    const auto* source =
        std::ranges::find(kIngestSources, RequiredMember<std::string>(reading, "source"));
    if (source == kIngestSources.end()) break;
    reading.erase("source");
    return IngestPosition{app->second.version,
                          {bytes->second.version, lines->second.version,
                           static_cast<std::uint32_t>(check->second.version)},
                          static_cast<IngestSource>(source - kIngestSources.begin()),
                          std::move(reading)};
  }
  Fail(ErrorCode::kInvalidArgument,
       "the table has the application id {}, but not as the position of an ingest. Give another "
       "--app-id.",
       Quoted(app_id));
}

// A txn action holds one number, which may not go down. So the checksum lies under the count of
// commits, and the reading, which seldom changes, is part of an id.
std::vector<AppVersion> IngestPosition::ToAppVersions(const std::string& app_id) const {
  Json described = reading;
  described["source"] = kIngestSources[std::to_underlying(source)];
  const auto updated = source == IngestSource::kFile ? std::optional(kNeverExpires) : std::nullopt;
  return {{app_id, text.bytes, updated},
          {PartId(app_id, "lines"), text.line_ends, updated},
          {PartId(app_id, "check"), (commits << kChecksumBits) | text.checksum, updated},
          {PartId(app_id, "reading") + ToText(described), commits, updated}};
}

void ValidateIngestId(const std::string& app_id) {
  if (!app_id.empty() && IsValidUtf8(app_id) && !app_id.contains(kIngestInfix)) return;
  Fail(ErrorCode::kInvalidArgument,
       "{} cannot be the application id of an ingest. Give --app-id a name in UTF-8, without '{}'.",
       Quoted(app_id), kIngestInfix);
}

}  // namespace fluvial
