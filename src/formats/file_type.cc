#include "formats/file_type.h"

#include <array>
#include <string>
#include <utility>

#include "base/text.h"

namespace fluvial::formats {
namespace {

constexpr auto kCompressions =
    std::to_array<std::pair<std::string_view, arrow::Compression::type>>({
        {".gz", arrow::Compression::GZIP},
        {".zst", arrow::Compression::ZSTD},
    });

constexpr auto kFormats = std::to_array<std::pair<std::string_view, FileFormat>>({
    {".csv", FileFormat::kCsv},
    {".tsv", FileFormat::kTsv},
    {".json", FileFormat::kJson},
    {".jsonl", FileFormat::kJsonLines},
    {".ndjson", FileFormat::kJsonLines},
    {".parquet", FileFormat::kParquet},
    {".arrow", FileFormat::kArrow},
    {".feather", FileFormat::kArrow},
});

}  // namespace

FileType FileTypeOfPath(std::string_view path) {
  const std::string folded = FoldCase(path);
  std::string_view name = folded;
  FileType type;
  for (const auto& [extension, compression] : kCompressions) {
    if (name.ends_with(extension)) {
      type.compression = compression;
      name.remove_suffix(extension.size());
      break;
    }
  }
  for (const auto& [extension, format] : kFormats) {
    if (name.ends_with(extension)) type.format = format;
  }
  return type;
}

}  // namespace fluvial::formats
