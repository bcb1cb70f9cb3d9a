#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "formats/read/text_file.h"

namespace fluvial::formats {

/// Reports how far a pass over all the files has come.
struct PassProgress {
  std::string_view activity;
  std::int64_t bytes_before = 0;  ///< Of the files that are done.
  std::int64_t bytes_total = 0;
};

/// Reads all of a file, on several threads, to learn what its columns hold.
ColumnProfile ProfileFile(const TextFile& file, const ColumnPlan& known,
                          const ReadFileOptions& options, const PassProgress& progress);

struct ConvertedBlock {
  std::shared_ptr<arrow::ArrayData> rows;  ///< A struct.
  SkippedRows skipped;
  ValueNotes value_notes;
  std::int64_t stored_bytes_read = 0;
};

/// Does `job` for each block of a file on several threads, and returns the results in order.
template <typename Result>
class BlockJobs;

/// Converts the blocks of a file on several threads, and returns them in order.
class BlockConverter {
 public:
  /// The arguments must outlive it. It starts after `skipped_blocks`.
  BlockConverter(const TextFile& file, const ColumnPlan& plan, const ReadFileOptions& options,
                 std::int64_t skipped_blocks);
  ~BlockConverter();

  /// Absent at the end.
  std::optional<ConvertedBlock> Next();

 private:
  std::unique_ptr<BlockJobs<ConvertedBlock>> jobs_;
};

}  // namespace fluvial::formats
