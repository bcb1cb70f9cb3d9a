#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fluvial/files.h"
#include "formats/read/spelling.h"
#include "protocol/json.h"

namespace fluvial::formats {

/// How an input is read: what its options and first rows settled, and a resume must keep.
struct Reading {
  /// Once the layout is known, these say all that its detection found.
  ReadFileOptions options;
  RunningSpelling spelling;
  /// For CSV: where the header ends, or without one the first row.
  std::int64_t first_row_end = 0;
  bool quotes_everything = false;

  static Reading Anew(const ReadFileOptions& options);

  /// `given`, with what `stored` adds to it. Throws kInvalidArgument if it contradicts that.
  static Reading Resumed(const ReadFileOptions& given, const Json& stored, std::string_view name);

  /// It is stored in tables, so its form must stay.
  Json ToJson() const;

  bool is_csv() const {
    return options.format == FileFormat::kCsv || options.format == FileFormat::kTsv;
  }
};

}  // namespace fluvial::formats
