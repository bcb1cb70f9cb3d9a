#include "fluvial/catalog.h"

#include "bindings.h"
#include "bridge/lake_access.h"

namespace fluvial::python {
namespace {

std::string TextOfBytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Table TargetIn(const Catalog& catalog, const std::string& name,
               const std::optional<nb::bytes>& location) {
  const std::optional<std::string> folder = location.transform(TextOfBytes);
  return WithoutGil([&] { return catalog.Target(name, folder); });
}

nb::dict RegisterIn(const Catalog& catalog, const nb::bytes& location,
                    const std::optional<std::string>& schema, bool take_over) {
  const std::string folder = TextOfBytes(location);
  const RegisterOptions options{schema, take_over, Interruptible()};
  const RegisterResult found = WithoutGil([&] { return catalog.Register(folder, options); });
  nb::dict result;
  result["names"] = found.names;
  result["num_known"] = found.known;
  result["problems"] = ProblemsToPython(found.problems);
  return result;
}

}  // namespace

void BindCatalog(nb::module_& module) {
  nb::class_<LakeSnapshot>(module, "LakeSnapshot")
      .def_prop_ro("version", &LakeSnapshot::version)
      .def("open", [](const LakeSnapshot& self, const std::string& name) {
        return WithoutGil([&] { return self.Open(name); });
      });
  nb::class_<Catalog>(module, "Catalog")
      .def("__init__",
           [](Catalog* self, const nb::bytes& uri, const StorageOptions& storage_options) {
             const std::string text = TextOfBytes(uri);
             new (self) Catalog(
                 WithoutGil([&] { return Catalog(text, {.storage_options = storage_options}); }));
           })
      .def("open",
           [](const Catalog& self, const std::string& name) {
             return WithoutGil([&] { return self.Open(name); });
           })
      .def("open_at",
           [](const Catalog& self, const std::string& name, LakeVersion version) {
             return WithoutGil([&] { return bridge::TableNamedAt(self, name, version); });
           })
      .def("target", TargetIn, nb::arg(), nb::arg().none())
      .def("latest", [](const Catalog& self) { return WithoutGil([&] { return self.Latest(); }); })
      .def("at_version",
           [](const Catalog& self, LakeVersion version) {
             return WithoutGil([&] { return self.AtVersion(version); });
           })
      .def("at_millis",
           [](const Catalog& self, std::int64_t millis) {
             return WithoutGil(
                 [&] { return self.AtTimestamp(Timestamp(std::chrono::milliseconds(millis))); });
           })
      .def("register", RegisterIn, nb::arg(), nb::arg().none(), nb::arg())
      .def("backup",
           [](const Catalog& self, const nb::bytes& file) {
             const std::string path = TextOfBytes(file);
             WithoutGil([&] { self.Backup(path); });
           })
      .def("restore", [](const Catalog& self, const nb::bytes& file) {
        const std::string path = TextOfBytes(file);
        return ListOf(WithoutGil([&] { return self.Restore(path); }), MessageToPython);
      });
}

}  // namespace fluvial::python
