#include "sql/query/input.h"

#include <algorithm>

#include "protocol/arrow_types.h"

namespace fluvial::sql {

std::int64_t RowsOfBytes(std::int64_t bytes, const Schema& schema) {
  constexpr std::int64_t kStoredBytesPerValue = 4;
  return bytes / kStoredBytesPerValue / std::max<std::int64_t>(std::ssize(schema.children), 1);
}

Input RestartedInput(std::function<std::unique_ptr<BatchSource>()> start) {
  const auto first = std::make_shared<std::unique_ptr<BatchSource>>(start());
  const ArrowSchemaPtr columns = (*first)->schema();
  Input input{FromArrowSchema(*columns)};
  input.open = [first, columns, start = std::move(start)](const ScanOptions&) {
    auto rows = *first ? std::move(*first) : start();
    if (!rows->schema()->Equals(*columns))
      Fail(ErrorCode::kInvalidInput,
           "the columns of something that the query reads twice changed in between. Try again.");
    return rows;
  };
  return input;
}

}  // namespace fluvial::sql
