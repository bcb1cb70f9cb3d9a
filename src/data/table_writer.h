#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/batch_source.h"
#include "data/row_rules.h"
#include "log/new_files.h"

namespace fluvial {

struct WriteSpec {
  DefinitionPtr table;
  /// Beyond the table's own.
  std::vector<RowRule> rules;
  std::optional<std::int64_t> target_file_bytes;
  Control control;
};

struct WrittenRows {
  std::vector<FileAction> files;
  std::int64_t row_count = 0;
};

/// The one write path: conforms rows to the table, enforces its rules, and stores them in durable
/// data files with statistics, on all threads and within the memory budget. `rows` is read on the
/// calling thread, and each partition keeps its order. Commits nothing; the files go in `created`.
WrittenRows WriteRows(const TableContext& context, const WriteSpec& spec, BatchSource& rows,
                      NewFiles& created);

}  // namespace fluvial
