#include "fluvial/files.h"

#include <utility>

#include "api/internals.h"
#include "formats/read/read_files.h"
#include "formats/write/write_file.h"

namespace fluvial {

Stream ReadFiles(const std::vector<std::string>& paths, const ReadFileOptions& options) {
  return AtBoundary([&] {
    const Schema* table = options.table ? &Internals::SchemaOf(*options.table) : nullptr;
    return Internals::MakeStream(formats::ReadRowsFromFiles(paths, options, table));
  });
}

std::int64_t WriteFile(Stream rows, const std::string& path, const WriteFileOptions& options) {
  return AtBoundary([&] {
    return formats::WriteRowsToFile(*Internals::TakeSource(std::move(rows)), path, options);
  });
}

}  // namespace fluvial
