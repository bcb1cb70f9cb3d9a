#include "formats/write/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <random>

#include "base/arrow.h"
#include "base/control.h"
#include "base/text.h"
#include "formats/file_type.h"
#include "formats/local_path.h"
#include "formats/pipes.h"

namespace fluvial::formats {
namespace {

constexpr int kMaxLinksFollowed = 8;

/// The open descriptor that a name such as /dev/stderr or /dev/fd/3 stands for.
std::optional<int> DescriptorNamedBy(std::filesystem::path path) {
  if (path == kStandardStream || path == "/dev/stdout") return STDOUT_FILENO;
  std::error_code ignored;
  for (int links = 0; links < kMaxLinksFollowed; ++links) {
    if (std::filesystem::equivalent(path.parent_path(), "/proc/self/fd", ignored)) {
      return ParseNumber<int>(path.filename().native());
    }
    if (!std::filesystem::is_symlink(path, ignored)) break;
    path = path.parent_path() / std::filesystem::read_symlink(path, ignored);
  }
  return std::nullopt;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, Control control)
    : control_(std::move(control)), file_(Open(path)) {
  struct stat status{};
  may_block_ = fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode);
}

OutputFile::~OutputFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

FileDescriptor OutputFile::Open(const std::string& path) {
  RequireLocalFile(path);
  // Where the shell has redirected a descriptor to a file, that file must not be replaced.
  if (const auto descriptor = DescriptorNamedBy(path)) {
    is_standard_output_ = *descriptor == STDOUT_FILENO;
    const std::string name = is_standard_output_ ? "standard output" : path;
    if ((fcntl(*descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) FailWithErrno(EBADF, "write", name);
    return Duplicate(*descriptor, name);
  }

  struct stat existing{};
  if (stat(path.c_str(), &existing) != 0) return CreateBeside(path);
  if (!S_ISREG(existing.st_mode)) return OpenDevice(path);
  if (access(path.c_str(), W_OK) != 0) FailWithErrno(errno, "replace", path);
  FileDescriptor file = CreateBeside(path);
  // A file system without permissions refuses this, and has none to keep.
  fchmod(file.get(), existing.st_mode & ACCESSPERMS);
  return file;
}

FileDescriptor OutputFile::OpenDevice(const std::string& path) const {
  while (true) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor >= 0) return {descriptor, path};
    const int error = errno;
    std::error_code ignored;
    const bool awaits_reader = error == ENXIO && std::filesystem::is_fifo(path, ignored);
    if (!awaits_reader) FailWithErrno(error, "write", path);
    CheckStop(control_);
    poll(nullptr, 0, kStopCheckMillis);
  }
}

FileDescriptor OutputFile::CreateBeside(const std::string& path) {
  // Renaming over a symbolic link would replace the link, not its file.
  std::error_code error;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  if (error) FailWithErrno(error.value(), "create", path);
  std::random_device random;
  const std::string temporary =
      target.parent_path() / std::format(".fluvial-{:08x}{:08x}.tmp", random(), random());
  const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) FailWithErrno(errno, "create", path);
  final_path_ = target;
  temporary_path_ = temporary;
  return {descriptor, path};
}

void OutputFile::Publish() {
  if (temporary_path_.empty()) return;
  file_.Sync();
  file_.Close();
  CheckStop(control_);
  if (std::rename(temporary_path_.c_str(), final_path_.c_str()) != 0) {
    FailWithErrno(errno, "create", file_.path());
  }
  temporary_path_.clear();
}

arrow::Status OutputFile::Write(const void* data, std::int64_t size) {
  if (abandoned_) return arrow::Status::OK();
  return CatchAsStatus([&] {
    WriteBytes({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    position_ += size;
    return arrow::Status::OK();
  });
}

void OutputFile::WriteBytes(std::string_view bytes) {
  if (!may_block_) {
    file_.WriteAll(bytes);
    return;
  }
  // A pipe that is ready takes PIPE_BUF bytes without blocking, so a stop is always noticed.
  while (!bytes.empty()) {
    AwaitReady(file_, POLLOUT, control_);
    const ssize_t count =
        write(file_.get(), bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF));
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EPIPE && is_standard_output_) {
      Fail(ErrorCode::kCancelled, "the reader of standard output has closed it.");
    } else if (errno != EINTR && errno != EAGAIN) {
      FailWithErrno(errno, "write", file_.path());
    }
  }
}

}  // namespace fluvial::formats
