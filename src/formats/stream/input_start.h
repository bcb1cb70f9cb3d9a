#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/csv_layout.h"
#include "formats/stream/reading.h"
#include "formats/stream/text_feed.h"

namespace fluvial::formats {

/// What the first lines of an input show.
struct InputStart {
  Reading reading;
  std::optional<CsvLayout> layout;
  /// Where the records begin, after any byte order mark, title and header.
  std::size_t data_offset = 0;
  std::vector<std::string> notices;
};

/// Absent if `head`, which is the start of the feed's text, is too short to tell. `table` may be
/// null.
std::optional<InputStart> DetectInputStart(const TextFeed& feed, std::string_view head,
                                           bool may_grow, Reading reading, const Schema* table);

}  // namespace fluvial::formats
