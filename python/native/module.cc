#include <nanobind/stl/string_view.h>

#include <cstdint>
#include <cstring>

#include "bindings.h"
#include "bridge/schemas.h"
#include "capsules.h"
#include "fluvial/sql.h"
#include "fluvial/table.h"
#include "rows.h"

namespace fluvial::python {
namespace {

void RaiseError(const std::exception_ptr& exception, void* /*unused*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const auto make = [&] {
      return nb::module_::import_("fluvial._errors")
          .attr("error_for")(static_cast<int>(error.code()), MessageToPython(error.what()));
    };
    // A signal that came during the failing call is handled now, and not inside `make`.
    std::optional<nb::python_error> signalled;
    if (PyErr_CheckSignals() != 0) signalled.emplace();
    nb::object raised = make();
    if (signalled) {
      // An interruption says that nothing was committed, so it must not hide that doubt.
      nb::object context = nb::borrow(signalled->value());
      if (error.code() != ErrorCode::kCommitStateUnknown) std::swap(raised, context);
      PyException_SetCause(raised.ptr(), context.release().ptr());
    }
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

/// In order and with repeated keys, which pyarrow's own dict would lose.
nb::list SchemaMetadata(nb::handle capsule) {
  const char* cursor = OpenCapsule<ArrowSchema>(capsule).metadata;
  const auto number = [&] {
    std::int32_t value = 0;
    std::memcpy(&value, std::exchange(cursor, cursor + sizeof value), sizeof value);
    return value;
  };
  const auto text = [&] {
    const std::int32_t size = number();
    return nb::str(std::exchange(cursor, cursor + size), size);
  };
  nb::list entries;
  for (std::int32_t left = cursor != nullptr ? number() : 0; left > 0; --left) {
    const nb::str key = text();
    entries.append(nb::make_tuple(key, text()));
  }
  return entries;
}

/// arro3 cannot make one.
nb::tuple NullArray(std::int64_t length) {
  const auto release = [](auto* self) { self->release = nullptr; };
  return nb::make_tuple(MakeCapsule<ArrowSchema>([&](ArrowSchema* out) {
                          *out = {.format = "n", .flags = ARROW_FLAG_NULLABLE, .release = release};
                        }),
                        MakeCapsule<ArrowArray>([&](ArrowArray* out) {
                          *out = {.length = length, .null_count = length, .release = release};
                        }));
}

nb::object Checked(PyObject* created) {
  if (created == nullptr) throw nb::python_error();
  return nb::steal(created);
}

}  // namespace

nb::object PathToPython(const std::string& path) {
  return Checked(PyUnicode_DecodeFSDefaultAndSize(path.data(), std::ssize(path)));
}

nb::object MessageToPython(const std::string& message) {
  return Checked(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

nb::list ListOf(const std::vector<std::string>& texts, nb::object (*convert)(const std::string&)) {
  nb::list list;
  for (const std::string& text : texts) list.append(convert(text));
  return list;
}

nb::list ProblemsToPython(const std::vector<Problem>& problems) {
  nb::list list;
  for (const Problem& problem : problems) {
    nb::dict entry;
    entry["code"] = static_cast<int>(problem.code);
    entry["location"] = PathToPython(problem.location);
    entry["message"] = MessageToPython(problem.message);
    list.append(entry);
  }
  return list;
}

void BindModule(nb::module_& module) {
  // Tables in global variables and daemon threads outlive the module, and rightly so.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(RaiseError);
  WatchInterpreter(CloseAllRows);
  // The first call starts Arrow. Left for later, a fork could catch another thread half-way in it.
  SplitSql("");
  BindRows(module);
  BindSnapshot(module);
  BindTable(module);
  BindCatalog(module);
  BindSql(module);
  BindStreaming(module);
  module.def("version", LibraryVersion);
  module.def("parse_millis",
             [](std::string_view text) { return ParseTimestamp(text).time_since_epoch().count(); });
  module.def("schema_metadata", SchemaMetadata);
  module.def("null_array", NullArray);
  module.def("field_to_arrow", [](std::string_view json, bool large) {
    return MakeCapsule<ArrowSchema>(
        [&](ArrowSchema* out) { bridge::FieldToArrow(json, large, out); });
  });
  module.def("field_from_arrow", [](nb::handle capsule) {
    return bridge::FieldFromArrow(&OpenCapsule<ArrowSchema>(capsule));
  });
}

}  // namespace fluvial::python

NB_MODULE(_native, module) {
  fluvial::python::BindModule(module);
}  // NOLINT: the macro's own code.
