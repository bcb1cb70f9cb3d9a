#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/batch_source.h"
#include "fluvial/files.h"
#include "formats/read/excerpt.h"
#include "protocol/schema.h"

namespace fluvial::formats {

/// ReadFiles, for use inside the library. `table` stands for `options.table`, which is not looked
/// at, and may be null.
std::unique_ptr<BatchSource> ReadRowsFromFiles(std::span<const std::string> paths,
                                               const ReadFileOptions& options, const Schema* table);

struct ExcerptRows {
  std::unique_ptr<BatchSource> source;
  std::int64_t count = 0;
};

/// The excerpt must outlive the rows.
ExcerptRows ReadRowsFromExcerpt(const Excerpt& excerpt, const ReadFileOptions& options,
                                const Schema* table);

}  // namespace fluvial::formats
