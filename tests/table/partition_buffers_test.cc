#include "data/partition_buffers.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

namespace fluvial {
namespace {

constexpr std::int64_t kLargeRows = 100'000;
constexpr std::int64_t kSmallRows = 10;

/// The row groups that come of a large and a small partition which together do not fit in memory.
std::vector<std::string> RowGroupsWith(std::size_t open_files) {
  std::vector<std::string> groups;
  const Watch watch;
  PartitionBuffers buffers(
      {.row_group_bytes = 64 << 20,
       .memory_bytes = 1 << 20,
       .threads = 1,
       .open_files = open_files},
      watch, [&](const PartitionBuffers::RowGroup& group) {
        std::int64_t rows = 0;
        for (const BatchPtr& batch : group.load()) rows += batch->num_rows();
        groups.push_back(std::format("{} {}", rows, group.is_last ? "at the end" : "early"));
      });
  const std::int64_t rows = kLargeRows + kSmallRows;
  const auto batch =
      arrow::RecordBatch::Make(arrow::schema({arrow::field("v", arrow::int64())}), rows,
                               {*arrow::MakeArrayOfNull(arrow::int64(), rows)});
  buffers.Add({batch,
               8 << 20,
               {{{{"p", "large"}}, 0, kLargeRows}, {{{"p", "small"}}, kLargeRows, kSmallRows}}});
  buffers.Flush();
  return groups;
}

TEST(PartitionBuffers, ShortOfMemoryALargePartitionIsEncodedEarlyAndASmallOneWaits) {
  EXPECT_THAT(RowGroupsWith(2), testing::ElementsAre("100000 early", "10 at the end"));
}

TEST(PartitionBuffers, WithMorePartitionsThanOpenFilesAllWait) {
  EXPECT_THAT(RowGroupsWith(1), testing::ElementsAre("100000 at the end", "10 at the end"));
}

}  // namespace
}  // namespace fluvial
