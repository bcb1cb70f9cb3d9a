#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "fluvial/files.h"
#include "formats/read/csv_tokenizer.h"
#include "formats/read/text_blocks.h"

namespace fluvial::formats {

/// The line of the first row of totals that has only totals and remarks below it.
std::optional<std::int64_t> FindTotals(std::string_view text, CsvDialect dialect,
                                       std::int64_t first_line);

/// The block's text without the lines that --skip-footer leaves out. Unless that is 0, throws
/// kAmbiguousInput if what is left of the file ends in totals.
std::string_view WithoutFooter(const TextBlock& block, CsvDialect dialect,
                               const ReadFileOptions& options, std::string_view file);

}  // namespace fluvial::formats
