// Writes a table, changes it in a transaction, and reads two of its versions.

#include <fluvial/arrow.h>
#include <fluvial/files.h>
#include <fluvial/table.h>

#include <iostream>

#include <arrow/builder.h>

namespace {

fluvial::Stream Ids(const std::vector<std::int64_t>& values) {
  arrow::Int64Builder builder;
  if (!builder.AppendValues(values).ok()) throw std::bad_alloc();
  const auto schema = arrow::schema({{"id", arrow::int64()}});
  return fluvial::FromArrow(arrow::Table::Make(schema, {builder.Finish().ValueOrDie()}));
}

/// Adds the id unless it is there, even while other writers try the same.
void InsertOnce(const fluvial::Table& table, std::int64_t id) {
  while (true) {
    try {
      fluvial::Transaction transaction = table.Begin();
      const std::string filter = "id = " + std::to_string(id);
      if (fluvial::ToArrowTable(transaction.Scan({.filter = filter}))->num_rows() > 0) return;
      transaction.Write(Ids({id}));
      std::move(transaction).Commit();
      return;
    } catch (const fluvial::Error& error) {
      if (!error.is_conflict()) throw;
    }
  }
}

}  // namespace

int main() try {
  const fluvial::Table table("numbers");
  table.Write(Ids({1, 2}), {.mode = fluvial::WriteMode::kErrorIfExists});
  InsertOnce(table, 2);
  InsertOnce(table, 3);
  fluvial::WriteFile(table.Latest().Scan(), "-");
  fluvial::WriteFile(table.AtVersion(0).Scan({.filter = "id > 1"}), "-");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
