#include "formats/read/partition_folders.h"

#include <filesystem>

#include <arrow/array.h>
#include <arrow/array/util.h>

#include "base/text.h"
#include "base/uri.h"
#include "formats/read/column_builder.h"

namespace fluvial::formats {

std::vector<PartitionFolder> FindPartitionFolders(std::string_view path) {
  std::vector<PartitionFolder> folders;
  for (const auto& part : std::filesystem::path(path).lexically_normal().parent_path()) {
    const std::string_view name = part.native();
    const std::size_t equals = name.find('=');
    if (equals == 0 || equals == std::string_view::npos || !IsValidUtf8(PercentDecode(name)))
      continue;
    PartitionFolder folder{PercentDecode(name.substr(0, equals)),
                           PercentDecode(name.substr(equals + 1))};
    if (folder.value == "__HIVE_DEFAULT_PARTITION__") folder.value.reset();
    std::erase_if(folders, [&](const auto& outer) {
      return EqualsIgnoringCase(outer.column, folder.column);
    });
    folders.push_back(std::move(folder));
  }
  return folders;
}

ArrayPtr RepeatFolderValue(const PartitionFolder& folder, const ColumnPlan& plan, std::int64_t rows,
                           std::string_view file) {
  ColumnBuilder builder(plan, {});
  try {
    folder.value ? builder.AppendText(*folder.value) : builder.AppendNull();
  } catch (const Error& error) {
    Fail(error.code(), "{}, the folder for {}: {}", file, Quoted(folder.column), error.what());
  }
  ValueNotes ignored;
  const auto value = Unwrap(arrow::MakeArray(builder.Finish(ignored))->GetScalar(0));
  return Unwrap(arrow::MakeArrayFromScalar(*value, rows));
}

}  // namespace fluvial::formats
