#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include "base/file_descriptor.h"
#include "fluvial/options.h"

namespace fluvial::formats {

/// Where an export goes. A regular file is written under a temporary name, which Publish() renames
/// and destruction otherwise deletes. Open descriptors, devices and pipes are written directly.
class OutputFile final : public arrow::io::OutputStream {
 public:
  OutputFile(const std::string& path, Control control);
  ~OutputFile() override;

  void Publish();

  /// Refuses further bytes. Arrow's writers finish a file when destroyed, which would make a failed
  /// export to a pipe look whole.
  void Abandon() { abandoned_ = true; }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override;
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  FileDescriptor Open(const std::string& path);
  FileDescriptor OpenDevice(const std::string& path) const;
  FileDescriptor CreateBeside(const std::string& path);
  void WriteBytes(std::string_view bytes);

  Control control_;
  bool is_standard_output_ = false;
  std::string final_path_;
  std::string temporary_path_;  // Empty if there is nothing to rename.
  FileDescriptor file_;
  bool may_block_ = false;
  bool abandoned_ = false;
  std::int64_t position_ = 0;
};

}  // namespace fluvial::formats
