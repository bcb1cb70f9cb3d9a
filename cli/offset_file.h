#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace fluvial::cli {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

/// A local file that holds a stream's offset, for one process at a time. Calls throw Error.
class OffsetFile {
 public:
  explicit OffsetFile(const std::string& path);

  /// Absent if there is no such file.
  std::optional<std::string> Read() const;

  /// Durably, and so that a crash at any moment leaves the old offset or the new.
  void Replace(const std::string& offset) const;

 private:
  /// A hidden file next to it.
  std::filesystem::path Companion(const std::string& extension) const;

  std::filesystem::path path_;
  OpenFile lock_;
};

}  // namespace fluvial::cli
