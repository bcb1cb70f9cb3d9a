#include "formats/read/read_files.h"

#include "formats/read/columnar_file.h"

namespace fluvial {

std::unique_ptr<BatchSource> ReadRowsFromFiles(std::span<const std::string> paths,
                                               const ReadFileOptions& options, const Schema*) {
  if (paths.size() != 1) Fail(ErrorCode::kInvalidArgument, "name one Parquet or Arrow file.");
  return ReadColumnarFile(InputFile(paths[0], options), options.control);
}

}  // namespace fluvial
