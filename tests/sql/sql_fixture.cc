#include "sql_fixture.h"

#include "api/internals.h"
#include "base/text.h"
#include "formats/write/value_printer.h"

namespace fluvial {

Lines LinesOf(Stream rows) {
  const auto source = Internals::TakeSource(std::move(rows));
  Lines lines = {Join(source->schema()->field_names(), " | ")};
  while (const BatchPtr batch = source->Next()) {
    Check(batch->ValidateFull());
    const formats::ValuePrinter printer(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      Lines values;
      for (const formats::ValuePrinter& column : printer.children())
        column.AppendReadable(row, values.emplace_back());
      lines.push_back(Join(values, " | "));
    }
  }
  return lines;
}

Lines SqlTest::Sql(std::string_view script) {
  Lines lines;
  for (const SqlStatement& statement : SplitSql(script).statements) {
    SqlResult result = session_.Execute(statement);
    lines = result.rows ? LinesOf(*std::move(result.rows)) : Lines(1);
    lines.erase(lines.begin());
  }
  return lines;
}

}  // namespace fluvial
