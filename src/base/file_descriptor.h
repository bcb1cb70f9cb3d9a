#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace fluvial {

/// An open file, closed with this object. Failures throw an Error that names the path.
class FileDescriptor {
 public:
  /// Takes over `descriptor`.
  FileDescriptor(int descriptor, std::string path)
      : descriptor_(descriptor), path_(std::move(path)) {}
  FileDescriptor(FileDescriptor&& other) noexcept;
  FileDescriptor& operator=(FileDescriptor&&) = delete;
  ~FileDescriptor();

  /// `flags` are those of open(2).
  static FileDescriptor Open(const std::string& path, int flags);

  /// A nameless file under $TMPDIR, which the system frees however the process ends.
  static FileDescriptor Temporary();

  int get() const { return descriptor_; }
  const std::string& path() const { return path_; }

  /// Returns the bytes read: fewer than asked for only at the end of the file.
  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) const;
  void WriteAll(std::string_view bytes) const;
  void Sync() const;

  /// Unlike the destructor, reports the write errors that some file systems hold back until now.
  void Close();

 private:
  int descriptor_;
  std::string path_;
};

}  // namespace fluvial
