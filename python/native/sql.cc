#include "fluvial/sql.h"

#include "bindings.h"
#include "input.h"
#include "rows.h"

namespace fluvial::python {
namespace {

/// No columns and no rows.
Stream NoRows() {
  ArrowArrayStream stream{
      .get_schema =
          [](ArrowArrayStream* /*self*/, ArrowSchema* out) {
            *out = {.format = "+s", .release = [](ArrowSchema* self) { self->release = nullptr; }};
            return 0;
          },
      .get_next =
          [](ArrowArrayStream* /*self*/, ArrowArray* out) {
            out->release = nullptr;
            return 0;
          },
      .get_last_error = [](ArrowArrayStream* /*self*/) { return ""; },
      .release = [](ArrowArrayStream* self) { self->release = nullptr; }};
  return Stream(&stream);
}

nb::tuple ExecuteStatement(SqlSession& session, const SqlStatement& statement) {
  SqlResult result = WithoutGil([&] { return session.Execute(statement, Interruptible()); });
  return nb::make_tuple(Rows(result.rows ? *std::move(result.rows) : NoRows()),
                        result.commit && result.commit->committed,
                        ListOf(result.notices, MessageToPython));
}

}  // namespace

void BindSql(nb::module_& module) {
  nb::class_<SqlStatement>(module, "Statement").def_ro("text", &SqlStatement::text);
  module.def("split_sql", [](const std::string& text) { return SplitSql(text).statements; });
  nb::class_<SqlSession>(module, "SqlSession")
      .def("__init__",
           [](SqlSession* self, const StorageOptions& storage_options) {
             new (self) SqlSession({.storage_options = storage_options});
           })
      .def("execute", ExecuteStatement)
      .def("register_table", [](SqlSession& self, const std::string& name,
                                const Table& table) { self.Register(name, table); })
      .def("register_rows", [](SqlSession& self, const std::string& name, nb::iterator parts) {
        Input input(std::move(parts));
        WithoutGil([&] { self.Register(name, input.Open()); });
      });
}

}  // namespace fluvial::python
