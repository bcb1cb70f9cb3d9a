#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/iterator.h>

#include "fluvial/arrow.h"
#include "fluvial/files.h"
#include "fluvial/table.h"
#include "workloads.h"

namespace fluvial::bench {
namespace {

constexpr std::int64_t kRepeatedRows = 1'000'000;

/// `count` rows that repeat the sample, each with the id that `id_of` gives for its number.
Stream RowsWithIds(std::int64_t count, const std::function<std::int64_t(std::int64_t)>& id_of) {
  const auto sample = SampleTable(kRepeatedRows);
  const auto batches = arrow::TableBatchReader(*sample).ToRecordBatches().ValueOrDie();
  auto next = [=, done = std::int64_t{0},
               turn =
                   std::size_t{0}]() mutable -> arrow::Result<std::shared_ptr<arrow::RecordBatch>> {
    if (done == count) return nullptr;
    const auto batch = batches[turn++ % batches.size()]->Slice(0, count - done);
    std::vector<std::int64_t> ids(batch->num_rows());
    for (std::int64_t& id : ids) id = id_of(done++);
    return batch->SetColumn(0, sample->field(0),
                            std::make_shared<arrow::Int64Array>(
                                batch->num_rows(), arrow::Buffer::FromVector(std::move(ids))));
  };
  return FromArrow(arrow::RecordBatchReader::MakeFromIterator(
                       arrow::MakeFunctionIterator(std::move(next)), sample->schema())
                       .ValueOrDie());
}

}  // namespace

Outcome MakeMergeTarget(const Arguments& arguments) {
  CommitResult result = Table(arguments.path).Write(RowsWithIds(arguments.count, std::identity()));
  return {0, result.metrics["numOutputRows"]};
}

Outcome MakeMergeSource(const Arguments& arguments) {
  // A prime that divides no count, so that multiplying by it shuffles.
  constexpr std::int64_t kShuffle = 15'485'863;
  const auto id_of = [&](std::int64_t row) {
    return row * kShuffle % arguments.count * arguments.id_step;
  };
  return {0, WriteFile(RowsWithIds(arguments.count, id_of), arguments.path)};
}

}  // namespace fluvial::bench
