#include "formats/read/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include <arrow/util/compression.h>

#include "base/arrow.h"
#include "base/control.h"
#include "base/text.h"
#include "formats/file_type.h"
#include "formats/local_path.h"
#include "formats/pipes.h"

namespace fluvial::formats {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::size_t kCopyBytes = 256 << 10;
constexpr std::size_t kSniffBytes = 4096;

constexpr auto kForeignSignatures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PK\3\4", "a ZIP archive or an Excel workbook. Unpack it, or save the sheet as CSV"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook. Save the sheet as CSV"},
    {"BZh91AY", "compressed with bzip2. Pipe it in: bzcat FILE | fluvial import TABLE -"},
    {"\xFD\x37zXZ", "compressed with xz. Pipe it in: xzcat FILE | fluvial import TABLE -"},
    {"SQLite format 3", "an SQLite database. Export a table of it as CSV"},
    {"%PDF-", "a PDF document. Get its data as CSV"},
    {"<?xml", "XML. Convert it to CSV or JSON"},
    {"<!DOCTYPE", "a web page. Download the data file itself"},
    {"<!doctype", "a web page. Download the data file itself"},
});

struct stat StatusOf(const FileDescriptor& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) FailWithErrno(errno, "read", file.path());
  return status;
}

std::int64_t ModifiedNanos(const struct stat& status) {
  return std::int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec;
}

FileDescriptor Spool(const FileDescriptor& pipe, const Control& control) {
  FileDescriptor copy = FileDescriptor::Temporary();
  std::string buffer(kCopyBytes, '\0');
  for (std::int64_t total = 0;;) {
    AwaitReady(pipe, POLLIN, control);
    const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) FailWithErrno(errno, "read", pipe.path());
    copy.WriteAll({buffer.data(), static_cast<std::size_t>(count)});
    total += count;
    ReportProgress(control, {.activity = "receiving", .bytes_done = total});
    if (count == 0) return copy;
  }
}

class StoredReader final : public ByteReader {
 public:
  StoredReader(const InputFile& input, FileDescriptor file)
      : input_(input), file_(std::move(file)) {}

  std::size_t Read(std::span<char> out) override {
    const std::int64_t count = file_.ReadAt(offset_, out);
    offset_ += count;
    if (count < std::ssize(out)) input_.CheckUnchanged(file_);
    return count;
  }

  std::int64_t stored_bytes_read() const override { return offset_; }

 private:
  const InputFile& input_;
  FileDescriptor file_;
  std::int64_t offset_ = 0;
};

/// Reads every member of a gzip file and every frame of a zstd file.
class DecompressingReader final : public ByteReader {
 public:
  DecompressingReader(std::unique_ptr<ByteReader> stored, arrow::Compression::type compression,
                      std::string name)
      : stored_(std::move(stored)),
        name_(std::move(name)),
        decompressor_(Unwrap(Unwrap(arrow::util::Codec::Create(compression))->MakeDecompressor())) {
  }

  std::size_t Read(std::span<char> out) override {
    while (true) {
      if (used_ == input_.size()) {
        input_.clear();
        used_ = 0;
        stored_->Fill(input_, kCopyBytes);
      }
      if (decompressor_->IsFinished()) {
        if (input_.empty()) return 0;
        Check(decompressor_->Reset());
      }
      const auto step =
          decompressor_->Decompress(static_cast<std::int64_t>(input_.size() - used_),
                                    reinterpret_cast<const std::uint8_t*>(input_.data() + used_),
                                    std::ssize(out), reinterpret_cast<std::uint8_t*>(out.data()));
      if (!step.ok()) FailDamaged(Trim(step.status().message()));
      used_ += step->bytes_read;
      if (step->bytes_written > 0) return step->bytes_written;
      if (step->bytes_read == 0 && !decompressor_->IsFinished()) FailDamaged("it is cut short");
    }
  }

  std::int64_t stored_bytes_read() const override { return stored_->stored_bytes_read(); }

 private:
  [[noreturn]] void FailDamaged(std::string_view reason) const {
    Fail(ErrorCode::kInvalidInput, "cannot decompress {}: {}. Copy or download it again.", name_,
         reason);
  }

  std::unique_ptr<ByteReader> stored_;
  std::string name_;
  std::shared_ptr<arrow::util::Decompressor> decompressor_;
  std::string input_;
  std::size_t used_ = 0;
};

class MemoryReader final : public ByteReader {
 public:
  explicit MemoryReader(std::string_view bytes) : bytes_(bytes) {}

  std::size_t Read(std::span<char> out) override {
    const std::size_t count = bytes_.copy(out.data(), out.size(), used_);
    used_ += count;
    return count;
  }

  std::int64_t stored_bytes_read() const override { return static_cast<std::int64_t>(used_); }

 private:
  std::string_view bytes_;
  std::size_t used_ = 0;
};

[[noreturn]] void FailAsFolder(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::exists(folder / "_delta_log", error)) {
    Fail(ErrorCode::kInvalidArgument, "{} is a Delta table. Export it to a file, and import that.",
         folder.native());
  }
  std::filesystem::path pattern = folder;
  std::filesystem::recursive_directory_iterator entry(folder, error);
  for (; !error && entry != std::default_sentinel; entry.increment(error)) {
    if (!FileTypeOfPath(entry->path().native()).format) continue;
    for (int depth = 0; depth <= entry.depth(); ++depth) pattern /= "*";
    Fail(ErrorCode::kInvalidArgument, "{} is a folder. Name the files in it, as with {}{}{}.",
         folder.native(), pattern.native(), entry->path().extension().native(),
         entry->path().parent_path().filename().native().contains('=') ? " --partition-folders"
                                                                       : "");
  }
  Fail(ErrorCode::kInvalidArgument, "{} is a folder. Name the files in it.", folder.native());
}

bool LooksLikeJson(std::string_view head) {
  // Leaving out NULs and byte order marks lets this see through UTF-16.
  std::string start;
  for (const char c : head) {
    if (c > ' ' && c <= '~') start += c;
  }
  return start.starts_with("{\"") || start.starts_with("{}") || start.starts_with("[{") ||
         start == "[]";
}

}  // namespace

arrow::Compression::type CompressionOf(std::string_view head) {
  if (head.starts_with("\x1F\x8B")) return arrow::Compression::GZIP;
  // The second is a skippable frame, with which pzstd starts.
  if (head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18")) {
    return arrow::Compression::ZSTD;
  }
  return arrow::Compression::UNCOMPRESSED;
}

FileFormat FormatOfContent(std::string_view head, const std::string& path,
                           const std::string& name) {
  head = head.substr(0, kSniffBytes);
  if (head.starts_with("PAR1\x15")) return FileFormat::kParquet;
  if (head.starts_with("ARROW1\0\0"sv) || head.starts_with("\xFF\xFF\xFF\xFF")) {
    return FileFormat::kArrow;
  }
  for (const auto& [signature, description] : kForeignSignatures) {
    if (head.starts_with(signature)) Fail(ErrorCode::kInvalidInput, "{} is {}.", name, description);
  }
  if (LooksLikeJson(head)) return FileFormat::kJson;
  return FileTypeOfPath(path).format.value_or(FileFormat::kCsv);
}

bool ByteReader::Fill(std::string& buffer, std::size_t size) {
  std::size_t filled = buffer.size();
  if (filled >= size) return true;
  buffer.resize_and_overwrite(size, [](char*, std::size_t length) { return length; });
  for (std::size_t count = 1; count > 0 && filled < size; filled += count) {
    count = Read(std::span(buffer).subspan(filled));
  }
  buffer.resize(filled);
  return filled == size;
}

InputFile::InputFile(const std::string& path, const ReadFileOptions& options)
    : name_(path == kStandardStream ? "standard input" : path) {
  Locate(path, options.control);
  std::string head;
  Open()->Fill(head, 4);
  compression_ = CompressionOf(head);
  format_ = DetectFormat(path, options);
}

InputFile::InputFile(const Excerpt& excerpt)
    : name_(excerpt.name),
      excerpt_(&excerpt),
      stored_bytes_(std::ssize(excerpt.text)),
      format_(excerpt.format) {}

void InputFile::Locate(const std::string& path, const Control& control) {
  RequireLocalFile(path);
  const bool is_standard_input = path == kStandardStream;
  // Without O_NONBLOCK, opening a named pipe would wait for its writer, deaf to a stop.
  FileDescriptor file = is_standard_input ? Duplicate(STDIN_FILENO, name_)
                                          : FileDescriptor::Open(path, O_RDONLY | O_NONBLOCK);
  struct stat status = StatusOf(file);
  if (S_ISDIR(status.st_mode)) FailAsFolder(name_);
  if (!S_ISREG(status.st_mode) || status.st_size == 0 || lseek(file.get(), 0, SEEK_CUR) != 0) {
    held_ = std::make_unique<FileDescriptor>(Spool(file, control));
    status = StatusOf(*held_);
  } else if (is_standard_input) {
    held_ = std::make_unique<FileDescriptor>(std::move(file));
  }
  stored_bytes_ = status.st_size;
  modified_nanos_ = ModifiedNanos(status);
}

FileFormat InputFile::DetectFormat(const std::string& path, const ReadFileOptions& options) const {
  std::string head;
  Open()->Fill(head, kSniffBytes);
  if (head.empty()) {
    Fail(ErrorCode::kInvalidInput, "{} is empty. Check the program that wrote it.", name_);
  }
  return options.format ? *options.format : FormatOfContent(head, path, name_);
}

void InputFile::CheckUnchanged(const FileDescriptor& file) const {
  const struct stat status = StatusOf(file);
  if (status.st_size != stored_bytes_ || ModifiedNanos(status) != modified_nanos_) {
    Fail(ErrorCode::kInvalidInput,
         "{} changed while it was being read. Wait until it is complete, or import a copy.", name_);
  }
}

FileDescriptor InputFile::OpenStored() const {
  FileDescriptor file =
      held_ ? Duplicate(held_->get(), name_) : FileDescriptor::Open(name_, O_RDONLY | O_NONBLOCK);
  CheckUnchanged(file);
  return file;
}

std::unique_ptr<ByteReader> InputFile::Open() const {
  if (excerpt_ != nullptr) return std::make_unique<MemoryReader>(excerpt_->text);
  auto stored = std::make_unique<StoredReader>(*this, OpenStored());
  if (compression_ == arrow::Compression::UNCOMPRESSED) return stored;
  return std::make_unique<DecompressingReader>(std::move(stored), compression_, name_);
}

FileDescriptor InputFile::OpenSeekable(const Control& control) const {
  if (compression_ == arrow::Compression::UNCOMPRESSED) return OpenStored();
  FileDescriptor copy = FileDescriptor::Temporary();
  const auto reader = Open();
  std::string buffer(kCopyBytes, '\0');
  while (const std::size_t count = reader->Read(buffer)) {
    CheckStop(control);
    copy.WriteAll({buffer.data(), count});
  }
  return copy;
}

}  // namespace fluvial::formats
