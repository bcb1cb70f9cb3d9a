#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arrow.h"
#include "formats/read/column_plan.h"

namespace fluvial::formats {

/// A folder named COLUMN=VALUE, as Hive and Spark write them.
struct PartitionFolder {
  std::string column;
  std::optional<std::string> value;
};

/// The folders of a file's path that are named so, innermost last.
std::vector<PartitionFolder> FindPartitionFolders(std::string_view path);

/// The folder's value for each of `rows` rows. Throws, naming `file`, if it does not fit.
ArrayPtr RepeatFolderValue(const PartitionFolder& folder, const ColumnPlan& plan, std::int64_t rows,
                           std::string_view file);

}  // namespace fluvial::formats
