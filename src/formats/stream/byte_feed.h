#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/file_descriptor.h"

namespace fluvial::formats {

enum class Arrival { kSome, kNothingYet, kEnd };

/// The bytes of a pipe or of a growing file, as they come.
class ByteFeed {
 public:
  /// "-" is standard input. Unless it `follows`, a file ends at the size that it has now.
  ByteFeed(const std::string& path, bool follows);

  /// For messages.
  const std::string& name() const { return name_; }

  /// Whether it is a regular file, and so can be read again.
  bool is_file() const { return is_file_; }

  /// Appends up to 1 MiB, and waits no longer than `patience` for them. Throws kInvalidInput once
  /// a file no longer has the bytes that were read, or its name has gone to another.
  Arrival Read(std::string& out, std::chrono::milliseconds patience);

  /// For a file.
  void Seek(std::int64_t offset);

 private:
  Arrival ReadPipe(std::string& out, std::chrono::milliseconds patience);
  Arrival ReadFile(std::string& out, std::chrono::milliseconds patience);
  bool HasWhatWasRead(const FileDescriptor& file) const;
  void FollowName();

  std::string path_;
  std::string name_;
  std::optional<FileDescriptor> file_;
  bool follows_;
  bool is_file_ = false;
  std::int64_t size_at_start_ = 0;
  std::int64_t offset_ = 0;
  std::string chunk_;
  std::string first_bytes_;
  std::string last_bytes_;  // They end at the offset.
};

}  // namespace fluvial::formats
