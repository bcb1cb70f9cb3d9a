#include "catalog/registering.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>

#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "catalog/commits/joint_commit.h"
#include "catalog/logs/adoption.h"
#include "catalog/recovery.h"
#include "log/damage.h"
#include "ops/define/alter.h"
#include "ops/maintain/vacuum.h"
#include "ops/watch.h"
#include "protocol/keys.h"

namespace fluvial::catalog {
namespace {

constexpr std::string_view kLogPart = "/_delta_log/";

/// As paths from the folder, each with a slash before it, or empty for the folder itself.
std::set<std::string> TablesUnder(const TableContext& folder, const Control& control) {
  std::set<std::string> tables;
  RunWatched(control, "listing files", [&](const Control& watched) {
    const auto skip = [&](std::string_view name) {
      CheckStop(watched);
      return name.starts_with('.') || (name.starts_with("part-") && name.ends_with(".parquet"));
    };
    const std::vector<FileInfo> files = folder.store->ListTree(folder.location, skip);
    for (const FileInfo& file : files) {
      const std::string path = "/" + file.name;
      const std::size_t log = path.rfind(kLogPart);
      if (log == std::string::npos) continue;
      std::vector<FileInfo> alone(1, {path.substr(log + kLogPart.size())});
      if (LogListing(std::move(alone)).newest() != kNoVersion) tables.insert(path.substr(0, log));
    }
  });
  return tables;
}

Name NameOfFoundTable(const std::string& folder, const std::string& path,
                      const RegisterOptions& options) {
  const std::string schema = NamePart(options.schema.value_or(kDefaultSchema));
  if (path.empty()) return {schema, NamePartOfFolder(folder.substr(folder.rfind('/') + 1))};
  const std::size_t second = path.find('/', 1);
  if (options.schema || second == std::string::npos)
    return {schema, NamePartOfFolder(path.substr(1))};
  std::string first = path.substr(1, second - 1);
  // As Spark and Hive name a schema's folder.
  if (first.ends_with(".db")) first.resize(first.size() - 3);
  return {NamePartOfFolder(first), NamePartOfFolder(path.substr(second + 1))};
}

/// As Lake::PlaceFor names the folder of a table whose name another had before.
bool HasSuccessor(const std::set<std::string>& paths, const std::string& path) {
  const std::string stem = path + "-";
  for (auto each = paths.upper_bound(stem); each != paths.end() && each->starts_with(stem);
       ++each) {
    if (each->find_first_not_of("0123456789", stem.size()) == std::string::npos) return true;
  }
  return false;
}

/// Only a table's own catalog may delete it, and only one that knows all of it.
void RequireMayPurge(const std::shared_ptr<Lake>& lake, const TableRecord& table) {
  const auto log = lake->LogAt(table.location, /*is_new=*/false);
  if (table.is_managed()) {
    RequireNotDisplaced(log->by_path(), table);
    RequireAllRatified(log->by_path(), log->List(table.version));
  } else {
    IsUndamaged([&] { TableLog(log->Context()).LatestOrEmpty(); });
  }
}

bool IsOfCatalogItself(const Error& error) {
  return error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kCommitStateUnknown ||
         error.code() == ErrorCode::kCorruptCatalog;
}

/// What registering a table that the catalog has means.
void Revisit(const std::shared_ptr<Lake>& lake, const TableRecord& known, bool takes_over,
             const Control& control) {
  if (known.is_managed()) {
    RequireNotDisplaced(lake->ByPath(known.location), known);
    return;
  }
  if (takes_over && TableLog(PublishedPart(lake->ByPath(known.location))).Latest()->is_managed())
    lake->registry().MarkEntering(known.id);
  TableLog log(NamedTable::Open(lake, known.name.value(), known.location, /*is_new=*/false));
  NamedTable& table = NamedTable::Of(log.context());
  table.FinishEntering(control);
  table.Record(*log.Latest());
}

}  // namespace

bool RegisterTable(const std::shared_ptr<Lake>& lake, const Name& name, const std::string& location,
                   bool takes_over, const Control& control) {
  std::optional<TableRecord> known = lake->registry().TableAt(location);
  if (known && known->name == name) {
    Revisit(lake, *known, takes_over, control);
    return false;
  }
  const TableContext by_path = lake->ByPath(location);
  const bool was_managed = known && known->is_managed();
  // The catalog's copy of a dropped table's log stands in for one that is damaged.
  StatePtr stored = std::make_shared<const TableState>();
  const auto load = [&] { stored = TableLog(PublishedPart(by_path)).LatestOrEmpty(); };
  if (was_managed) {
    IsUndamaged(load);
  } else {
    load();
  }
  TableUpdate update{.location = location};
  const bool revives =
      known && known->care != Care::kPurged &&
      (stored->definition ? stored->definition->metadata.id == known->delta_id : was_managed);
  if (!revives) known.reset();
  // Another catalog may have taken it over since the drop.
  const bool is_ahead = revives && was_managed && stored->version > known.value().version;
  if (!revives || !was_managed || is_ahead) {
    if (!stored->definition) FailNoTable(by_path);
    const bool is_ours = known && known->care == Care::kEntering;
    if (!takes_over && !is_ours) RequireAccess(by_path, *stored->definition, stored->version);
    if (stored->is_managed() || is_ahead) {
      update = AdoptionOf(by_path, known, control);
    } else {
      update.events = EventsSince(by_path, known, *stored);
      update.summary = SummaryOf(by_path, *stored);
    }
  }
  update.new_name = name;
  update.revives = revives;
  Ratification request;
  request.updates.push_back(std::move(update));
  return lake->registry().Ratify(request).has_value();
}

RegisterResult RegisterFolder(const std::shared_ptr<Lake>& lake, const std::string& folder,
                              const RegisterOptions& options) {
  Registry& registry = lake->registry();
  if (options.schema) NewSchemaName(*options.schema);
  const std::set<std::string> paths = TablesUnder(lake->ByPath(folder), options.control);
  if (paths.empty()) {
    Fail(ErrorCode::kTableNotFound, "there is no Delta table at or under {}. Check the path.",
         folder);
  }
  RegisterResult result;
  std::set<std::string> schemas;
  Progress progress{.activity = "registering", .bytes_total = std::ssize(paths)};
  for (const std::string& path : paths) {
    ReportProgress(options.control, progress);
    ++progress.bytes_done;
    const std::string location = folder + path;
    try {
      const std::optional<TableRecord> known = registry.TableAt(location);
      const bool is_in_doubt = options.take_over && HasSuccessor(paths, path);
      const Name name = known && known->name
                            ? *known->name
                            : NameOfFoundTable(folder, is_in_doubt ? path + "-1" : path, options);
      if (!schemas.contains(name.schema)) registry.CreateSchema({NewSchemaName(name.schema)});
      schemas.insert(name.schema);
      if (RegisterTable(lake, name, location, options.take_over, options.control)) {
        result.names.push_back(name.ToString());
      } else {
        ++result.known;
      }
    } catch (const Error& error) {
      if (IsOfCatalogItself(error)) throw;
      result.problems.push_back({error.code(), location, error.what()});
    }
  }
  for (const std::string& name : options.take_over ? result.names : std::vector<std::string>())
    result.problems.append_range(ProblemsOfTakenOver(lake, Name::Parse(name), options.control));
  return result;
}

void DropTables(const std::shared_ptr<Lake>& lake, const Drop& drop, const Control& control) {
  std::deque<LogTransaction> transactions;
  std::deque<PendingCommit> commits;
  std::vector<Participant> participants;
  for (const TableRecord& table : drop.tables) {
    if (!table.name)
      Fail(ErrorCode::kMetadataChanged, "another writer dropped the table at {} first.",
           table.location);
    if (drop.purges) RequireMayPurge(lake, table);
    if (!drop.purges && table.holds_log() && !table.is_managed())
      lake->LogAt(table.location, /*is_new=*/false)->Publish(table.version);
    if (!lake->registry().RefersToOthers(table.id)) continue;
    // Nothing will check its foreign keys from here on, so it must not come back with them.
    LogTransaction& transaction =
        transactions.emplace_back(std::make_shared<TableLog>(NamedTable::Open(
                                      lake, table.name.value(), table.location, /*is_new=*/false)),
                                  TransactionOptions{.user_name = lake->registry().user()});
    for (const Key& key : KeysOf(*transaction.WritableView()->definition)) {
      if (key.is_foreign()) StageAlter(transaction, alter::DropConstraint{key.name}, control);
    }
    participants.push_back({&commits.emplace_back(transaction)});
  }
  if (participants.empty()) {
    ReportCommitting(control);
    lake->registry().Ratify({.drop = drop});
  } else {
    CommitTogether(*lake, participants, control, drop);
  }
  if (!drop.purges) return;
  for (const TableRecord& table : drop.tables) {
    try {
      DeleteTableFiles(lake->ByPath(table.location));
    } catch (const Error& error) {
      Fail(
          error.code(),
          "the table is dropped, but some of its files are left in {}; delete those. The cause: {}",
          table.location, error.what());
    }
  }
}

}  // namespace fluvial::catalog
