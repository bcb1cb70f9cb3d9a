#include "fluvial/sql.h"

#include "bindings.h"
#include "input.h"
#include "options.h"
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
  return nb::make_tuple(
      Rows(result.rows ? *std::move(result.rows) : NoRows()),
      result.commit && result.commit->committed, ListOf(result.notices, MessageToPython),
      result.lake_commit.transform([](const LakeCommit& commit) { return commit.version; }));
}

void WriteInTransaction(SqlSession& session, const std::string& name, nb::iterator parts,
                        const nb::kwargs& fields) {
  const auto options = OptionsFrom<WriteOptions>(fields);
  LakeTransaction* transaction = session.transaction();
  if (transaction == nullptr)
    throw Error(ErrorCode::kInvalidArgument, "this transaction only reads. Begin another.");
  Input input(std::move(parts));
  WithoutGil([&] { transaction->On(name).Write(input.Open(), options); });
}

}  // namespace

void BindSql(nb::module_& module) {
  nb::class_<SqlStatement>(module, "Statement").def_ro("text", &SqlStatement::text);
  module.def("split_sql", [](const std::string& text) { return SplitSql(text).statements; });
  nb::class_<SqlSession>(module, "SqlSession")
      .def(
          "__init__",
          [](SqlSession* self, const StorageOptions& storage_options, const Catalog* catalog,
             const nb::dict& transaction) {
            new (self) SqlSession(
                {.transaction = OptionsFrom<TransactionOptions>(transaction),
                 .storage_options = storage_options,
                 .catalog = catalog != nullptr ? std::optional(*catalog) : std::nullopt});
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def("execute", ExecuteStatement)
      .def("in_transaction", &SqlSession::in_transaction)
      .def("has_changes",
           [](SqlSession& self) {
             const LakeTransaction* transaction = self.transaction();
             return transaction != nullptr && transaction->has_changes();
           })
      .def("write", WriteInTransaction)
      .def("register_table", [](SqlSession& self, const std::string& name,
                                const Table& table) { self.Register(name, table); })
      .def("register_rows", [](SqlSession& self, const std::string& name, nb::iterator parts) {
        Input input(std::move(parts));
        WithoutGil([&] { self.Register(name, input.Open()); });
      });
}

}  // namespace fluvial::python
