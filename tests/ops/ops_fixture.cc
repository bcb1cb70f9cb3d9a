#include "ops_fixture.h"

#include <arrow/scalar.h>

#include "base/batches.h"
#include "base/text.h"
#include "data/scan.h"
#include "ops/define/new_columns.h"
#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

std::string CellText(const arrow::Scalar& value) {
  if (!value.is_valid || value.type->id() != arrow::Type::STRUCT) return value.ToString();
  Texts fields;
  for (const auto& field : static_cast<const arrow::StructScalar&>(value).value)
    fields.push_back(CellText(*field));
  return "{" + Join(fields) + "}";
}

}  // namespace

Stream RowsOf(const std::string& columns, std::string_view json) {
  return Rows(ToArrowSchema(PlainField({"row", "STRUCT<" + columns + ">"}).type)->fields(), json);
}

Texts RowTexts(Stream rows) {
  const BatchPtr batch = Collect(std::move(rows));
  Texts texts;
  for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
    Texts cells;
    for (const ArrayPtr& column : batch->columns())
      cells.push_back(CellText(*Unwrap(column->GetScalar(row))));
    texts.push_back(Join(cells, "|"));
  }
  return texts;
}

Texts SortedTexts(Stream rows) {
  Texts texts = RowTexts(std::move(rows));
  std::ranges::sort(texts);
  return texts;
}

Stream Counted(std::int64_t first, std::int64_t count, std::int64_t v, std::int64_t step) {
  const auto schema =
      arrow::schema({arrow::field("id", arrow::int64()), arrow::field("v", arrow::int64())});
  std::vector<BatchPtr> batches;
  for (std::int64_t done = 0; done < count;) {
    Ids ids(std::min<std::int64_t>(1000, count - done));
    for (std::int64_t& id : ids) id = first + step * done++;
    batches.push_back(
        arrow::RecordBatch::Make(schema, std::ssize(ids),
                                 {ArrayOfNumbers<arrow::Int64Array>(ids),
                                  ArrayOfNumbers<arrow::Int64Array>(Ids(ids.size(), v))}));
  }
  return Internals::MakeStream(SourceOfBatches(schema, batches));
}

MergeOptions Upsert(std::string on) {
  return {std::move(on),
          {{MergeWhen::kMatched, MergeAction::kUpdate},
           {MergeWhen::kNotMatched, MergeAction::kInsert}}};
}

std::map<std::int64_t, std::int64_t> RowIdsOf(const Snapshot& snapshot) {
  const TableState& state = *Internals::StateOf(snapshot);
  const ScanSpec spec{WithRowIds(state.definition), {0, state.definition->visible_columns()}};
  const BatchPtr rows =
      Collect(Internals::MakeStream(ScanState(Internals::ContextOf(snapshot), state, spec, {})));
  std::map<std::int64_t, std::int64_t> ids;
  EXPECT_EQ(rows->column(1)->null_count(), 0);
  for (std::int64_t row = 0; row < rows->num_rows(); ++row)
    ids[rows->column_data(0)->GetValues<std::int64_t>(1)[row]] =
        rows->column_data(1)->GetValues<std::int64_t>(1)[row];
  return ids;
}

void SetFileMillis(const std::string& path, std::int64_t millis) {
  std::filesystem::last_write_time(
      path, std::chrono::file_clock::from_sys(Timestamp(std::chrono::milliseconds(millis))));
}

Texts OpsTest::Feed(Version from, std::optional<Version> to) const {
  Texts rows = SortedTexts(Open().Changes({.from_version = from, .to_version = to}));
  for (std::string& row : rows) row.erase(row.rfind('|'));
  return rows;
}

int OpsTest::FilesOpenedDuring(const std::function<void()>& work) const {
  store_->TakeRequests();
  work();
  std::set<std::string> opened;
  for (const Request& request : store_->TakeRequests()) {
    if (request.Is("open", ".parquet") && !request.location.contains("_delta_log"))
      opened.insert(request.location);
  }
  return static_cast<int>(opened.size());
}

VacuumResult OpsTest::VacuumAll() const {
  environment_->shift_millis += 1000;
  return table_.Vacuum(
      {.dry_run = false, .retention = std::chrono::milliseconds(0), .force = true});
}

}  // namespace fluvial
