#include <algorithm>
#include <array>

#include "catalog/information.h"
#include "data/scan.h"
#include "data/table_writer.h"
#include "formats/write/value_printer.h"
#include "log/history.h"
#include "log/json_log.h"
#include "log/read_ahead.h"
#include "ops/inspect.h"
#include "ops/maintain/vacuum.h"
#include "protocol/features.h"
#include "protocol/keys.h"
#include "server/access/reports.h"
#include "server/routes/routes.h"

// What the page shows. None of it takes an expression from the user.

namespace fluvial::server {
namespace {

constexpr std::int64_t kTimelineVersions = 100;
constexpr std::int64_t kPreviewRows = 100;
constexpr std::size_t kPreviewColumns = 200;
constexpr std::size_t kPreviewCharacters = 500;
constexpr std::int64_t kAuditPageRows = 100;
/// For a user who may see few of them.
constexpr int kMaxAuditPages = 200;
constexpr auto kFileSizeBounds =
    std::to_array<std::int64_t>({64 << 10, 1 << 20, 8 << 20, 32 << 20, 128 << 20, 512 << 20});

/// With the parents that the user may see.
Json ConstraintsShown(Call& call, const Json& definition, const TableDefinition& table) {
  std::vector<Json> definitions = {definition};
  for (const Key& key : KeysOf(table)) {
    const auto parent =
        key.is_foreign() ? call.registry().ManagedTableWith(key.parent_id) : std::nullopt;
    if (!parent || parent->id == call.table().id) continue;
    std::vector<Json> rows = call.registry().Describe(parent->name.value(), 1);
    if (!rows.empty() && call.rights().MaySee(rows[0])) definitions.push_back(std::move(rows[0]));
  }
  std::vector<Json> constraints = catalog::ConstraintRows(definitions);
  std::erase_if(constraints, [&](const Json& row) {
    return row.at("table_schema") != definition.at("table_schema") ||
           row.at("table_name") != definition.at("table_name");
  });
  return constraints;
}

/// A small file is under a quarter of the target size, and has another in its partition.
Json FileSizesOf(const TableState& state) {
  const std::int64_t target = WriteSpec{.table = state.definition}.TargetFileBytes();
  std::array<std::int64_t, kFileSizeBounds.size() + 1> counts{};
  std::map<NullableStringMap, std::pair<std::int64_t, std::int64_t>> small;
  state.files.ForEachLive({}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
    const std::int64_t bytes = files->size_bytes(row);
    ++counts[std::ranges::upper_bound(kFileSizeBounds, bytes) - kFileSizeBounds.begin()];
    if (bytes >= target / 4) return;
    NullableStringMap partition = files->Action(row).partition_values;
    std::ranges::sort(partition);
    auto& [count, total] = small[partition];
    ++count;
    total += bytes;
  });
  std::int64_t small_files = 0;
  std::int64_t joined_files = 0;
  for (const auto& [count, total] : small | std::views::values) {
    if (count < 2) continue;
    small_files += count;
    joined_files += total / target + 1;
  }
  return {{"bounds", kFileSizeBounds},
          {"counts", counts},
          {"small_files", small_files},
          {"joined_files", joined_files}};
}

Response GetOverview(Call& call) {
  const auto log = call.LogOf(call.table());
  const StatePtr state = log->Latest();
  call.lake()->ReaderOf(call.table().location)->Remember(state);
  const TableDefinition& table = *state->definition;
  const catalog::Name name = catalog::CatalogTable::Of(log->context()).name();
  const FileSet::Totals totals = state->files.totals();
  Json overview = {{"table_schema", name.schema},
                   {"table_name", name.table},
                   {"table_type", table.IsManaged() ? "MANAGED" : "EXTERNAL"},
                   {"metadata", table.metadata.ToJson()}};
  overview["columns"] = catalog::ColumnRows({overview});
  overview["constraints"] = ConstraintsShown(call, overview, table);
  overview.erase("metadata");
  overview.update({{"location", call.table().location},
                   {"version", state->version},
                   {"num_files", totals.files},
                   {"size_bytes", totals.bytes},
                   {"properties", table.metadata.properties},
                   {"features", FeaturesOf(table.protocol)},
                   {"file_sizes", FileSizesOf(*state)}});
  SetIfPresent(overview, "comment", table.metadata.description);
  SetIfPresent(overview, "num_rows", LoggedRowCount(*state));
  SetIfPresent(overview, "last_modified", CommitMillis(log->context(), *state));
  return Reply(overview);
}

Response GetTimeline(Call& call) {
  const auto log = call.LogOf(call.table());
  const StatePtr newest = log->Latest();
  const LogListing listing = log->ListAll();
  const Version oldest = listing.oldest_readable().value_or(newest->version);
  const Version last =
      std::clamp(call.OptionalNumber("until").value_or(newest->version), oldest, newest->version);
  const Version first = std::max(oldest, last - kTimelineVersions + 1);
  const TableContext context = ReadingAhead(log->context(), CommitFilesOf(listing, first, last));
  const CommitTimes times(context, listing, *newest->definition);
  TableState state = *log->At(first);
  Json versions = Json::array();
  for (const auto& [version, file] : std::ranges::subrange(listing.commits.lower_bound(first),
                                                           listing.commits.upper_bound(last))) {
    const std::string text = ReadWholeFile(*context.store, context.LogFile(file.name), file.size);
    if (version > state.version + 1) {
      state = *log->At(version);
    } else if (version > state.version) {
      state = state.After(ParseJsonLog(text, file.name, 1), version, context.location);
    }
    Json info = ParseCommitInfo(text, file.name);
    versions.push_back({{"version", version},
                        {"timestamp", times.MillisOf(version)},
                        {"user_name", info["userName"]},
                        {"operation", info["operation"]},
                        {"parameters", info["operationParameters"]},
                        {"metrics", info["operationMetrics"]},
                        {"user_metadata", info["userMetadata"]},
                        {"num_files", state.files.totals().files},
                        {"size_bytes", state.files.totals().bytes}});
  }
  return Reply({{"versions", std::move(versions)}, {"has_older", first > oldest}});
}

Json CellShown(const formats::ValuePrinter& column, std::int64_t row) {
  if (column.IsNull(row)) return nullptr;
  std::string text;
  column.AppendReadable(row, text);
  const std::string_view start = Utf8Prefix(text, kPreviewCharacters);
  return start.size() < text.size() ? std::string(start) + "…" : text;
}

Response GetPreview(Call& call) {
  const auto log = call.LogOf(call.table());
  const auto version = call.OptionalNumber("version");
  const StatePtr state = version ? log->At(*version) : log->Latest();
  ScanSpec spec = ScanSpec::Everything(state->definition);
  const std::size_t all_columns = spec.columns.size();
  spec.columns.resize(std::min(all_columns, kPreviewColumns));
  Json preview = {{"version", state->version},
                  {"columns", Json::array()},
                  {"has_more_columns", all_columns > kPreviewColumns},
                  {"rows", Json::array()}};
  for (const int index : spec.columns) {
    const Field& column = state->definition->schema.children[index];
    preview["columns"].push_back({{"name", column.name}, {"is_number", column.type.is_numeric()}});
  }
  const auto source = ScanState(log->context(), *state, std::move(spec),
                                {.limit = kPreviewRows, .control = call.control()});
  while (const BatchPtr batch = source->Next()) {
    const formats::ValuePrinter printer(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      Json& cells = preview["rows"].emplace_back(Json::array());
      for (const formats::ValuePrinter& column : printer.children())
        cells.push_back(CellShown(column, row));
    }
  }
  return Reply(preview);
}

Response GetExpiredFiles(Call& call) {
  const VacuumResult result = VacuumTable(
      call.LogOf(call.table()), {.dry_run = true, .control = call.control()}, {}, nullptr);
  return Reply({{"num_files", result.files.size()}, {"size_bytes", result.bytes}});
}

Response GetAudit(Call& call) {
  std::optional<std::int64_t> before = call.OptionalNumber("before").value_or(INT64_MAX);
  Json events = Json::array();
  for (int page = 0; before && page < kMaxAuditPages && std::ssize(events) < kAuditPageRows;
       ++page) {
    std::vector<Json> rows = call.registry().HistoryBefore(*before, kAuditPageRows);
    before.reset();
    if (std::ssize(rows) >= kAuditPageRows)
      before = rows.back().at("timestamp").get<std::int64_t>();
    for (Json& row : rows) {
      if (call.rights().MaySee(row)) events.push_back(std::move(row));
    }
  }
  Json answer = {{"events", std::move(events)}};
  SetIfPresent(answer, "next_before", before);
  return Reply(answer);
}

}  // namespace

std::vector<Route> OverviewRoutes() {
  using enum Rule;
  return {
      {"GET", "/tables/{id}/overview", kSelect, GetOverview},
      {"GET", "/tables/{id}/timeline", kSelect, GetTimeline},
      {"GET", "/tables/{id}/preview", kSelect, GetPreview},
      {"GET", "/tables/{id}/expired-files", kSelect, GetExpiredFiles},
      {"GET", "/audit", kUseCatalog, GetAudit},
  };
}

}  // namespace fluvial::server
