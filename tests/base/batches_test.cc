#include "base/batches.h"

#include <random>

#include <arrow/builder.h>
#include <arrow/compute/api.h>
#include <gtest/gtest.h>

namespace fluvial {
namespace {

TEST(Batches, RowsArePickedAsArrowPicksThem) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 dice(seed);
    arrow::Int32Builder numbers;
    arrow::StringBuilder words;
    arrow::BooleanBuilder flags;
    for (int row = 0; row < 300; ++row) {
      const bool is_null = seed % 2 == 0 && dice() % 4 == 0;
      Check(is_null ? numbers.AppendNull() : numbers.Append(static_cast<int>(dice())));
      Check(is_null ? words.AppendNull()
                    : words.Append(std::string(dice() % (seed + 1), static_cast<char>(row % 99))));
      Check(is_null ? flags.AppendNull() : flags.Append(dice() % 100 < seed));
    }
    const ArrayPtr integers = Unwrap(numbers.Finish());
    std::vector<ArrayPtr> columns = {Unwrap(flags.Finish()), Unwrap(words.Finish()), integers};
    for (const ArrowTypePtr& type : {arrow::int64(), arrow::decimal128(20, 1)})
      columns.push_back(Unwrap(arrow::compute::Cast(*integers, type)));
    arrow::FieldVector fields;
    for (const ArrayPtr& column : columns) fields.push_back(arrow::field("c", column->type()));
    const BatchPtr rows =
        arrow::RecordBatch::Make(arrow::schema(fields), 300, columns)->Slice(seed % 17, 250);

    const auto mask = std::static_pointer_cast<arrow::BooleanArray>(rows->column(0));
    const BatchPtr filtered = Filtered(rows, mask);
    Check(filtered->ValidateFull());
    EXPECT_TRUE(filtered->Equals(*Unwrap(arrow::compute::Filter(rows, mask)).record_batch()));

    std::vector<std::int32_t> places(dice() % 400);
    for (std::int32_t& place : places) place = static_cast<std::int32_t>(dice() % 250);
    const BatchPtr taken = TakeRows(rows, places);
    Check(taken->ValidateFull());
    const ArrayPtr indices = ArrayOfNumbers<arrow::Int32Array>(places);
    EXPECT_TRUE(taken->Equals(*Unwrap(arrow::compute::Take(rows, indices)).record_batch()));
  }
}

}  // namespace
}  // namespace fluvial
