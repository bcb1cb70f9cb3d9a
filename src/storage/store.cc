#include "storage/store.h"

namespace fluvial {

std::string ReadWholeFile(Store& store, const std::string& file,
                          std::optional<std::int64_t> expected_size, std::size_t spare_bytes) {
  const auto input = store.Open(file, expected_size);
  std::string bytes;
  bytes.reserve(input->size() + spare_bytes);
  bytes.resize_and_overwrite(input->size(), [](char*, std::size_t size) { return size; });
  bytes.resize(input->ReadAt(0, bytes));
  return bytes;
}

std::optional<std::string> ReadFileIfPresent(Store& store, const std::string& file) {
  try {
    return ReadWholeFile(store, file);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) throw;
    return std::nullopt;
  }
}

}  // namespace fluvial
