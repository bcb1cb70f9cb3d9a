#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fluvial/files.h"

namespace fluvial::formats {

struct CsvLayout;
struct RunningSpelling;

/// Whole records from the middle of a CSV or JSON Lines input, with what its other parts settled.
struct Excerpt {
  std::string name;
  FileFormat format = FileFormat::kCsv;
  /// For messages. The text is decoded already.
  std::string encoding;
  std::string_view text;
  std::int64_t first_line = 1;
  /// For CSV.
  const CsvLayout* layout = nullptr;
  /// Learns from the text.
  RunningSpelling* spelling = nullptr;
};

}  // namespace fluvial::formats
