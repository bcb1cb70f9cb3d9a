#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/column_builder.h"
#include "formats/read/column_profile.h"
#include "formats/read/input_file.h"
#include "formats/read/notices.h"
#include "formats/read/text_blocks.h"

namespace fluvial::formats {

struct RowTally {
  std::int64_t count = 0;
  std::int64_t first_line = 0;

  void Add(const RowTally& later) {
    if (count == 0) first_line = later.first_line;
    count += later.count;
  }
};

/// The rows that were left out.
struct SkippedRows {
  RowTally empty;
  RowTally headers;
};

/// One CSV or JSON file. Any number of threads may parse its blocks at once.
class TextFile : public RecordCutter {
 public:
  /// Starts a pass over the records.
  virtual BlockReader OpenBlocks(std::size_t block_bytes) const = 0;

  /// What the options and the format say, before any value is seen.
  virtual Spelling given_spelling() const = 0;

  /// The columns, if they are known without reading every record. Names that loosely mean known
  /// columns are spelled as those are.
  virtual std::optional<std::vector<std::string>> header() const = 0;

  /// Adds the block's values to `rows`, which has seen none.
  virtual void Profile(const TextBlock& block, ColumnProfile& rows) const = 0;

  /// Appends the block's records to `rows`, a struct that follows `plan`.
  virtual SkippedRows Convert(const TextBlock& block, const ColumnPlan& plan,
                              ColumnBuilder& rows) const = 0;
};

// The arguments must outlive the result. `known` is the struct of the columns whose types are set.

std::unique_ptr<TextFile> OpenCsvFile(const InputFile& file, const ReadFileOptions& options,
                                      const ColumnPlan& known, Notices& notices);
std::unique_ptr<TextFile> OpenJsonFile(const InputFile& file, const ReadFileOptions& options);

}  // namespace fluvial::formats
