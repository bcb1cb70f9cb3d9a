#include "catalog/recovery.h"

#include "base/text.h"
#include "catalog/commits/joint_commit.h"
#include "catalog/logs/adoption.h"

namespace fluvial::catalog {
namespace {

std::string Described(const TableRecord& table) {
  return table.name ? table.name->ToString() : "the dropped table at " + table.location;
}

/// For each of these commits whose transaction has reached storage only in part.
std::vector<std::string> HalvesAmong(Registry& registry, const TableRecord& table,
                                     std::span<const Event> events) {
  std::vector<std::string> messages;
  for (const Event& event : events) {
    const Json* tags = FindMember(event.info, "tags");
    const Json* tag = tags != nullptr ? FindMember(*tags, kPartnerTag) : nullptr;
    if (tag == nullptr || !tag->is_string()) continue;
    const std::string place = *tag;
    const std::size_t colon = place.rfind(':');
    const auto partner = registry.ManagedTableWith(place.substr(0, colon));
    const auto version = ParseNumber<Version>(place.substr(colon + 1));
    if (!partner || !version || partner->version >= *version) continue;
    messages.push_back(
        std::format("version {} of {} is part of a transaction whose version {} of {} is lost. "
                    "Make that change again, or "
                    "undo the other with RESTORE.",
                    event.version.value(), Described(table), *version, Described(*partner)));
  }
  return messages;
}

/// Adds to `request` what only storage has of the table. Returns a notice, or nothing.
std::string CompareWithStorage(Lake& lake, const TableRecord& table, Ratification& request) {
  const TableContext by_path = lake.ByPath(table.location);
  if (IsDisplaced(by_path, table)) {
    lake.registry().Forget(table);
    return std::format(
        "{} is left out, since another table lies at {} now. `fluvial register` enters that.",
        Described(table), table.location);
  }
  const Version stored = by_path.committer->List(table.version).highest_mentioned;
  if (stored == kNoVersion && table.name && table.published == table.version) {
    return std::format(
        "storage lacks the log of {}. If its data files are still in {}, run `fluvial "
        "rebuild-log`; versions after {} are lost.",
        Described(table), table.location, table.version);
  }
  if (stored <= table.version) return "";
  request.updates.push_back(AdoptionOf(by_path, table, {}));
  request.relied.push_back(RelianceOn(table));
  return std::format("{} was at version {} in the backup, and is at {} from its published commits.",
                     Described(table), table.version,
                     request.updates.back().summary.value().version);
}

}  // namespace

std::vector<std::string> RestoreCatalog(const std::shared_ptr<Lake>& lake,
                                        const std::string& backup) {
  Registry& registry = lake->registry();
  std::vector<std::string> notices = {registry.Restore(backup)};
  Ratification request;
  for (const TableRecord& table : registry.ManagedTables()) {
    try {
      notices.push_back(CompareWithStorage(*lake, table, request));
    } catch (const Error& error) {
      notices.push_back(
          std::format("{} is as in the backup, and may have newer commits. Run `fluvial "
                      "rebuild-log --adopt-newer` on it once this is mended: {}",
                      Described(table), error.what()));
    }
  }
  if (!request.updates.empty() && !registry.Ratify(request)) {
    Fail(ErrorCode::kCatalogBehind,
         "the backup is restored, but a table changed while its newer commits were taken in. Run "
         "`fluvial rebuild-log --adopt-newer` on each managed table.");
  }
  for (const TableUpdate& update : request.updates)
    notices.append_range(
        HalvesAmong(registry, registry.TableAt(update.location).value(), update.events));
  std::erase(notices, "");
  return notices;
}

std::vector<Problem> ProblemsOfTakenOver(const std::shared_ptr<Lake>& lake, const Name& name,
                                         const Control& control) {
  const TableRecord table = lake->RequireTable(name).table.value();
  if (!table.is_managed()) return {};
  std::vector<Problem> problems;
  try {
    TableLog log(NamedTable::Open(lake, name, table.location, /*is_new=*/false));
    for (std::string& message : HalvesAmong(
             lake->registry(), table, EventsSince(log.context(), std::nullopt, *log.Latest())))
      problems.push_back({ErrorCode::kCorruptLog, table.location, std::move(message)});
    if (lake->registry().RefersToOthers(table.id))
      problems.append_range(log.context().manager->ProblemsOfKeys(control));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    problems.push_back({error.code(), table.location, error.what()});
  }
  return problems;
}

}  // namespace fluvial::catalog
