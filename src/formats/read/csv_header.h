#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "formats/read/csv_sample.h"
#include "formats/read/name_index.h"
#include "formats/read/notices.h"

namespace fluvial::formats {

inline constexpr std::size_t kMaxTitleRows = 50;

/// The index of the row that names the columns. Rows above it are taken for a title only on good
/// evidence, and with a notice. Throws kAmbiguousInput where the header could be data, or a title.
std::size_t FindHeader(const CsvSample& sample, const NameIndex& known_names, std::string_view file,
                       Notices& notices);

/// Throws kAmbiguousInput if the row under the header has only text, each above a typed column.
void CheckForRowOfUnits(CsvSample sample, std::size_t header,
                        std::span<const std::string> null_values, std::string_view file);

}  // namespace fluvial::formats
