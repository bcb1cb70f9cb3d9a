#include "bindings.h"
#include "bridge/log_access.h"
#include "bridge/reading.h"
#include "options.h"
#include "rows.h"

namespace fluvial::python {
namespace {

struct CommitInfos {
  std::function<std::optional<std::string>()> next;
};

void BindFileChoice(nb::module_& module) {
  using bridge::FileChoice;
  nb::class_<FileChoice>(module, "Files")
      .def("locations",
           [](const FileChoice& files) {
             return ListOf(WithoutGil([&] { return files.Locations(); }), PathToPython);
           })
      .def("partitions",
           [](const FileChoice& files) { return WithoutGil([&] { return files.Partitions(); }); })
      .def("partition_values",
           [](const FileChoice& files) {
             return WithoutGil([&] { return Rows(files.PartitionValues()); });
           })
      .def("scan",
           [](const FileChoice& files, const nb::kwargs& fields) {
             const auto options = OptionsFrom<ScanOptions>(fields);
             return WithoutGil([&] { return Rows(files.Scan(options)); });
           })
      .def("scan_file", [](const FileChoice& files, std::size_t index) {
        return WithoutGil([&] { return Rows(files.ScanFile(index, Interruptible())); });
      });
}

}  // namespace

void BindSnapshot(nb::module_& module) {
  BindFileChoice(module);
  nb::class_<CommitInfos>(module, "CommitInfos").def("next", [](const CommitInfos& infos) {
    return WithoutGil(infos.next);
  });
  nb::class_<Snapshot>(module, "Snapshot")
      .def_prop_ro("version", &Snapshot::version)
      .def("notices", [](const Snapshot& self) { return ListOf(self.notices(), MessageToPython); })
      .def("metadata_json", bridge::MetadataJson)
      .def("protocol_json", bridge::ProtocolJson)
      .def("app_version",
           [](const Snapshot& self, const std::string& app_id) { return self.app_version(app_id); })
      .def(
          "files",
          [](const Snapshot& self, const std::optional<std::string>& condition) {
            return WithoutGil([&] { return bridge::FileChoice(self, condition); });
          },
          nb::arg("condition") = nb::none())
      .def("describe",
           [](const Snapshot& self) { return WithoutGil([&] { return Rows(self.Describe()); }); })
      .def("commit_infos",
           [](const Snapshot& self) {
             return WithoutGil([&] { return CommitInfos{bridge::CommitInfos(self)}; });
           })
      .def("add_actions",
           [](const Snapshot& self, bool flatten) {
             return WithoutGil([&] { return Rows(bridge::AddActions(self, flatten)); });
           })
      .def(
          "deletion_vectors",
          [](const Snapshot& self) {
            return WithoutGil([&] { return Rows(bridge::DeletionVectors(self, Interruptible())); });
          })
      .def("count",
           [](const Snapshot& self) {
             return WithoutGil([&] { return bridge::CountLoggedRows(self); });
           })
      .def("checkpoint",
           [](const Snapshot& self) { WithoutGil([&] { bridge::Checkpoint(self); }); });
}

}  // namespace fluvial::python
