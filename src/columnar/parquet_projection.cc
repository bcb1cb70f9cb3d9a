#include "columnar/parquet_projection.h"

#include <arrow/record_batch.h>

#include "columnar/decode/group_batches.h"
#include "columnar/read_plan.h"
#include "protocol/arrow_types.h"

namespace fluvial {

ParquetProjection::ParquetProjection(ParquetReader& reader, const Schema& wanted,
                                     ColumnMapping mapping)
    : reader_(reader),
      plan_(std::make_unique<ReadPlan>(reader.NamingTheFile(
          [&] { return PlanRead(reader.reader_->manifest(), wanted, mapping); }))),
      schema_(ToArrowSchema(wanted)),
      calendar_(*reader.reader_->parquet_reader()->metadata()) {}

ParquetProjection::~ParquetProjection() = default;

BatchPtr ParquetProjection::Read(const ParquetReader::RowGroup& group, std::int64_t first_row,
                                 std::int64_t max_rows) {
  return reader_.NamingTheFile([&] {
    if (!batches_)
      batches_ = std::make_unique<GroupBatches>(*reader_.reader_, *reader_.input_, group.index,
                                                leaves(), reader_.Access());
    const BatchPtr stored = batches_->Read(first_row - group.first_row, max_rows);
    std::vector<ArrayPtr> columns = ApplyReshape(plan_->columns, *stored);
    for (ArrayPtr& column : columns) column = calendar_.Rebase(column);
    return arrow::RecordBatch::Make(schema_, stored->num_rows(), std::move(columns));
  });
}

std::span<const int> ParquetProjection::leaves() const { return plan_->leaves; }

void ParquetProjection::EndGroup() {
  if (batches_) reader_.NamingTheFile([&] { batches_->Finish(); });
  batches_.reset();
}

}  // namespace fluvial
