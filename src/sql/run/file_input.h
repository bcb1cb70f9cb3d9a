#pragma once

#include "fluvial/files.h"
#include "sql/parse/statement.h"
#include "sql/query/input.h"

namespace fluvial::sql {

/// A plain file, or the files in a folder. The name gives the options their format.
Input OpenFiles(const TableName& name, ReadFileOptions options);

}  // namespace fluvial::sql
