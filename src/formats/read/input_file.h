#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <arrow/util/type_fwd.h>

#include "base/file_descriptor.h"
#include "fluvial/files.h"
#include "formats/read/excerpt.h"

namespace fluvial::formats {

/// Bytes, read once from the start.
class ByteReader {
 public:
  virtual ~ByteReader() = default;

  /// Returns how many bytes it read, which is 0 only at the end.
  virtual std::size_t Read(std::span<char> out) = 0;

  /// How far into the file as stored the reading has come.
  virtual std::int64_t stored_bytes_read() const = 0;

  /// Appends until `buffer` has `size` bytes. Returns false if the input ended first.
  bool Fill(std::string& buffer, std::size_t size);
};

/// What the first bytes say of a file's compression.
arrow::Compression::type CompressionOf(std::string_view head);

/// The format that the first bytes show, or else that of the extension. Throws kInvalidInput for
/// a kind of file that cannot be read.
FileFormat FormatOfContent(std::string_view head, const std::string& path, const std::string& name);

/// A file that can be read several times. A pipe is copied to a temporary file for that; any other
/// file is open only while it is read, so that there may be thousands.
class InputFile {
 public:
  InputFile(const std::string& path, const ReadFileOptions& options);
  /// The excerpt must outlive it.
  explicit InputFile(const Excerpt& excerpt);

  /// Null for a whole file.
  const Excerpt* excerpt() const { return excerpt_; }

  /// For messages.
  const std::string& name() const { return name_; }
  FileFormat format() const { return format_; }
  bool is_csv() const { return format_ == FileFormat::kCsv || format_ == FileFormat::kTsv; }
  bool is_columnar() const {
    return format_ == FileFormat::kParquet || format_ == FileFormat::kArrow;
  }
  std::int64_t stored_bytes() const { return stored_bytes_; }

  /// The content, decompressed. The reader must not outlive this object.
  std::unique_ptr<ByteReader> Open() const;

  /// The content, decompressed, for reading in any order.
  FileDescriptor OpenSeekable(const Control& control) const;

  /// Throws if the file has been written to since it was first looked at.
  void CheckUnchanged(const FileDescriptor& file) const;

 private:
  void Locate(const std::string& path, const Control& control);
  FileDescriptor OpenStored() const;
  FileFormat DetectFormat(const std::string& path, const ReadFileOptions& options) const;

  std::string name_;
  const Excerpt* excerpt_ = nullptr;
  std::unique_ptr<FileDescriptor> held_;  // If it cannot be opened again by name.
  std::int64_t stored_bytes_ = 0;
  std::int64_t modified_nanos_ = 0;
  arrow::Compression::type compression_ = arrow::Compression::UNCOMPRESSED;
  FileFormat format_ = FileFormat::kCsv;
};

}  // namespace fluvial::formats
