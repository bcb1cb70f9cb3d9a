#include "bindings.h"
#include "bridge/log_access.h"
#include "bridge/reading.h"
#include "input.h"
#include "options.h"
#include "rows.h"

namespace fluvial::python {
namespace {

/// A method of Python's `(transaction, **options)`.
template <typename Options, typename Result>
auto Operation(Result (Table::*operation)(const Options&, const TransactionOptions&) const) {
  return [operation](const Table& table, const nb::dict& transaction, const nb::kwargs& fields) {
    const auto options = OptionsFrom<Options>(fields);
    const auto settings = OptionsFrom<TransactionOptions>(transaction);
    return WithoutGil([&] { return (table.*operation)(options, settings); });
  };
}

/// A method of Python's `(parts, transaction, **options)`.
template <typename Options>
auto Operation(CommitResult (Table::*operation)(Stream, const Options&, const TransactionOptions&)
                   const) {
  return [operation](const Table& table, nb::iterator parts, const nb::dict& transaction,
                     const nb::kwargs& fields) {
    const auto options = OptionsFrom<Options>(fields);
    const auto settings = OptionsFrom<TransactionOptions>(transaction);
    Input input(std::move(parts));
    return WithoutGil([&] { return (table.*operation)(input.Open(), options, settings); });
  };
}

CommitResult AlterTable(const Table& table, const nb::dict& transaction,
                        const std::vector<std::pair<std::string, nb::dict>>& steps) {
  std::vector<Alteration> alterations;
  alterations.reserve(steps.size());
  for (const auto& [kind, fields] : steps) alterations.push_back(AlterationFrom(kind, fields));
  const auto settings = OptionsFrom<TransactionOptions>(transaction);
  return WithoutGil([&] {
    Transaction work = table.Begin(settings);
    for (const Alteration& alteration : alterations) work.Alter(alteration, Interruptible());
    return std::move(work).Commit();
  });
}

CommitResult CloneInto(const Table& table, const Snapshot& source, const nb::dict& transaction,
                       const nb::kwargs& fields) {
  const auto options = OptionsFrom<CloneOptions>(fields);
  const auto settings = OptionsFrom<TransactionOptions>(transaction);
  return WithoutGil([&] { return table.CloneFrom(source, options, settings); });
}

CommitResult CommitGivenFiles(const Table& table, const nb::dict& transaction,
                              const nb::kwargs& fields) {
  const auto commit = OptionsFrom<bridge::FileCommit>(fields);
  const auto settings = OptionsFrom<TransactionOptions>(transaction);
  return WithoutGil([&] { return bridge::CommitFiles(table, commit, settings); });
}

Rows ChangeRows(const Table& table, const nb::dict& range_fields, const nb::kwargs& scan_fields) {
  const auto range = OptionsFrom<ChangesOptions>(range_fields);
  const auto scan = OptionsFrom<ScanOptions>(scan_fields);
  return WithoutGil([&] { return Rows(bridge::ScanChanges(table, range, scan)); });
}

nb::dict VerifyTable(const Table& table, const nb::kwargs& fields) {
  const auto options = OptionsFrom<VerifyOptions>(fields);
  const VerifyResult found = WithoutGil([&] { return table.Verify(options); });
  nb::dict result;
  result["problems"] = ProblemsToPython(found.problems);
  result["num_commits"] = found.commits;
  result["num_checkpoints"] = found.checkpoints;
  result["num_data_files"] = found.data_files;
  return result;
}

void BindResults(nb::module_& module) {
  nb::class_<CommitResult>(module, "Commit")
      .def_ro("version", &CommitResult::version)
      .def_ro("committed", &CommitResult::committed)
      .def_ro("metrics", &CommitResult::metrics)
      .def("notices",
           [](const CommitResult& self) { return ListOf(self.notices, MessageToPython); });
  nb::class_<VacuumResult>(module, "Vacuum")
      .def("files", [](const VacuumResult& self) { return ListOf(self.files, PathToPython); })
      .def("notices",
           [](const VacuumResult& self) { return ListOf(self.notices, MessageToPython); });
  nb::class_<RepairResult>(module, "Repair")
      .def("files", [](const RepairResult& self) { return ListOf(self.files, PathToPython); })
      .def_ro("commit", &RepairResult::commit);
}

}  // namespace

void BindTable(nb::module_& module) {
  BindResults(module);
  nb::class_<Table>(module, "Table")
      .def("__init__",
           [](Table* self, const nb::bytes& location, const StorageOptions& storage_options) {
             new (self) Table(std::string_view(location.c_str(), location.size()),
                              {.storage_options = storage_options});
           })
      .def(nb::init<const Table&>())
      .def_prop_ro("location", [](const Table& self) { return PathToPython(self.location()); })
      .def("exists", [](const Table& self) { return WithoutGil([&] { return self.Exists(); }); })
      .def("latest", [](const Table& self) { return WithoutGil([&] { return self.Latest(); }); })
      .def("at_version",
           [](const Table& self, Version version) {
             return WithoutGil([&] { return self.AtVersion(version); });
           })
      .def("just_committed",
           [](const Table& self, const CommitResult& commit) {
             return WithoutGil([&] { return bridge::JustCommitted(self, commit.version); });
           })
      .def("at_millis",
           [](const Table& self, std::int64_t millis) {
             const Timestamp time{std::chrono::milliseconds(millis)};
             return WithoutGil([&] { return self.AtTimestamp(time); });
           })
      .def("changes", ChangeRows)
      .def("create", Operation<CreateOptions, CommitResult>(&Table::Create))
      .def("write", Operation(&Table::Write))
      .def("delete", Operation(&Table::Delete))
      .def("update", Operation(&Table::Update))
      .def("merge", Operation(&Table::Merge))
      .def("alter", AlterTable)
      .def("optimize", Operation(&Table::Optimize))
      .def("restore", Operation(&Table::Restore))
      .def("convert", Operation(&Table::Convert))
      .def("vacuum", Operation(&Table::Vacuum))
      .def("repair", Operation(&Table::Repair))
      .def("clone_from", CloneInto)
      .def("commit_files", CommitGivenFiles)
      .def("verify", VerifyTable)
      .def("rebuild_log",
           [](const Table& self, bool adopt_newer) {
             const RebuildLogOptions options{.adopt_newer = adopt_newer,
                                             .control = Interruptible()};
             const RebuildLogResult result = WithoutGil([&] { return self.RebuildLog(options); });
             return std::pair(result.version, result.files);
           })
      .def("clean_log", [](const Table& self) { WithoutGil([&] { self.CleanLog(); }); })
      .def("generate_manifests",
           [](const Table& self) { WithoutGil([&] { self.GenerateManifests(); }); })
      .def("compact_log", [](const Table& self, Version first, Version last) {
        WithoutGil([&] { bridge::CompactLog(self, first, last); });
      });
}

}  // namespace fluvial::python
