#include "base/text.h"
#include "base/uri.h"
#include "sql/run/run.h"

namespace fluvial::sql {
namespace {

/// The table's path, and a struct of metrics.
SqlResult RewriteResult(const Table& table, const CommitResult& commit) {
  constexpr std::array<std::pair<const char*, const char*>, 5> kMetrics = {
      {{"numFilesAdded", "numAddedFiles"},
       {"numFilesRemoved", "numRemovedFiles"},
       {"numBytesAdded", "numAddedBytes"},
       {"numBytesRemoved", "numRemovedBytes"},
       {"numDeletionVectorsRemoved", "numDeletionVectorsRemoved"}}};
  Json row = {{"path", table.location()}};
  Type metrics = Type::Struct({});
  for (const auto& [name, metric] : kMetrics) {
    row["metrics"][name] = commit.metrics.contains(metric) ? commit.metrics.at(metric) : 0;
    metrics.children.push_back({name, {TypeKind::kLong}});
  }
  return {
      RowsOfJson({&row, 1}, Type::Struct({{"path", {TypeKind::kString}}, {"metrics", metrics}})),
      commit};
}

VacuumResult VacuumOrAdvise(const Table& table, const VacuumOptions& options) {
  try {
    return table.Vacuum(options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument || !options.retention || options.force) throw;
    Fail(error.code(), "{} In SQL it is forced by: SET {} = false;", error.what(),
         kRetentionCheckKey);
  }
}

}  // namespace

SqlResult Run(const DropFeature& drop, Execution& execution) {
  return {.commit = execution.TableOf(drop.table)
                        .DropFeature(execution.WithControl(drop.options),
                                     execution.transaction_options())};
}

SqlResult Run(const Optimize& optimize, Execution& execution) {
  const Table table = execution.TableOf(optimize.table);
  return RewriteResult(table, table.Optimize(execution.WithControl(optimize.options),
                                             execution.transaction_options()));
}

SqlResult Run(const Purge& purge, Execution& execution) {
  const Table table = execution.TableOf(purge.table);
  return RewriteResult(
      table, table.Purge(execution.WithControl(purge.options), execution.transaction_options()));
}

SqlResult Run(const Vacuum& vacuum, Execution& execution) {
  const Table table = execution.TableOf(vacuum.table);
  VacuumOptions options = execution.WithControl(vacuum.options);
  options.force = !execution.session().checks_retention;
  VacuumResult result = VacuumOrAdvise(table, options);
  result.notices.push_back(
      std::format("{} {} file{} of {} bytes.", options.dry_run ? "it would delete" : "deleted",
                  result.files.size(), result.files.size() == 1 ? "" : "s", result.bytes));
  std::vector<std::vector<Json>> rows;
  if (options.dry_run) {
    for (const std::string& file : result.files)
      rows.push_back({table.location() + "/" + (IsValidUtf8(file) ? file : EncodeLogPath(file))});
  } else {
    rows.push_back({table.location()});
  }
  return {.rows = RowsOfText({"path"}, rows), .notices = std::move(result.notices)};
}

SqlResult Run(const Restore& restore, Execution& execution) {
  RestoreOptions options{.control = execution.control()};
  execution.Resolve(restore.as_of, options.version, options.timestamp);
  return WithMetrics(
      execution.TableOf(restore.table).Restore(options, execution.transaction_options()),
      {{"table_size_after_restore", {"tableSizeAfterRestore"}},
       {"num_of_files_after_restore", {"numOfFilesAfterRestore"}},
       {"num_removed_files", {"numRemovedFiles"}},
       {"num_restored_files", {"numRestoredFiles"}},
       {"removed_files_size", {"removedFilesSize"}},
       {"restored_files_size", {"restoredFilesSize"}}});
}

SqlResult Run(const Convert& convert, Execution& execution) {
  return {.commit = execution.TableOf(convert.table)
                        .Convert(execution.WithControl(convert.options),
                                 execution.transaction_options())};
}

SqlResult Run(const GenerateManifests& generate, Execution& execution) {
  execution.TableOf(generate.table).GenerateManifests();
  return {};
}

}  // namespace fluvial::sql
