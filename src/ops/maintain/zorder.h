#pragma once

#include <vector>

#include "data/scan.h"
#include "data/table_writer.h"

namespace fluvial {

/// Passes the rows of `files` to `writer` along a Z-order curve through the ranks of `columns`,
/// which a sample gives. What does not fit in memory is sorted on the local disk.
void WriteInZOrder(const TableContext& context, const ScanSpec& spec,
                   const std::vector<FileRef>& files, const std::vector<ColumnPath>& columns,
                   const Control& control, DataWriter& writer);

}  // namespace fluvial
