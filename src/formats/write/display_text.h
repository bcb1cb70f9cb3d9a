#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fluvial::formats {

/// Text that is safe to print on one line of a terminal.
struct DisplayText {
  std::string text;
  std::size_t width = 0;  ///< In terminal cells.
};

/// Escapes what would move the cursor, change colours or reorder the line, and measures the rest.
DisplayText ForDisplay(std::string_view text);

}  // namespace fluvial::formats
