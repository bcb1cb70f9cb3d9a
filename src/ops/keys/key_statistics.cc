#include "ops/keys/key_statistics.h"

#include <arrow/array/util.h>
#include <arrow/compute/api.h>

#include "base/text.h"
#include "data/file_rows.h"
#include "data/scan.h"
#include "log/json_log.h"
#include "ops/keys/key_block.h"
#include "protocol/keys.h"

namespace fluvial {
namespace {

/// Bounds that allow these allow all.
std::vector<ArrayPtr> OutermostValues(const ArrayPtr& column, const Type& type) {
  std::vector<ArrayPtr> values;
  const arrow::Datum ends = Unwrap(arrow::compute::MinMax(column));
  for (const auto& end : ends.scalar_as<arrow::StructScalar>().value) {
    if (end->is_valid) values.push_back(Unwrap(arrow::MakeArrayFromScalar(*end, 1)));
  }
  if (!type.is_floating()) return values;
  const ArrayPtr nans =
      Unwrap(arrow::compute::Filter(column, Unwrap(arrow::compute::IsNan(column)))).make_array();
  if (nans->length() > 0) values.push_back(nans->Slice(0, 1));
  return values;
}

bool IsSearchedFor(const FileBatch& file, const KeyColumns& column, const ArrayPtr& value) {
  const JoinKeys join(column.side, column.side);
  KeyBounds bounds(join);
  bounds.Add({&value, 1});
  const FileSelector selector =
      SelectorOf({column.table, column.columns, bounds.TargetCondition()});
  FileMask chosen(1, 1);
  if (selector) selector(file, chosen);
  return chosen[0] != 0;
}

}  // namespace

void RequireTrueKeyStatistics(const TableContext& context, const DefinitionPtr& table,
                              const FileAction& file) {
  std::set<std::string> names;
  for (const Key& key : KeysOf(*table)) names.insert_range(key.columns);
  if (names.empty() || !file.statistics) return;
  std::vector<KeyColumns> columns;
  ScanSpec spec{table};
  for (const std::string& name : names)
    spec.columns.push_back(columns.emplace_back(table, std::vector{name}, false).columns[0]);
  const auto require = [&](bool holds) {
    if (holds) return;
    Fail(ErrorCode::kConstraintViolated,
         "the statistics of {} do not fit its keys, which could then not be checked. Write its "
         "rows again; nothing was written.",
         Quoted(file.path));
  };
  const FileBatchPtr logged = ParseJsonLog(ActionLines({&file, 1}), kOwnCommit, 1).files.at(0);
  ScanTask task{file};
  task.file.statistics.reset();
  std::int64_t count = 0;
  RunScanTask(context, spec, task, [&](const BatchPtr& rows) {
    count += rows->num_rows();
    for (int i = 0; i < rows->num_columns(); ++i) {
      const Type& type = table->schema.children[spec.columns[i]].type;
      for (const ArrayPtr& value : OutermostValues(rows->column(i), type))
        require(IsSearchedFor(*logged, columns[i], value));
    }
    return true;
  });
  require(LoggedLiveRows(file).value_or(count) == count);
}

}  // namespace fluvial
