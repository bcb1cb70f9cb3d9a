#include "base/file_descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/error.h"

namespace fluvial {

FileDescriptor::FileDescriptor(FileDescriptor&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

FileDescriptor::~FileDescriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

FileDescriptor FileDescriptor::Open(const std::string& path, int flags) {
  const int descriptor = TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (descriptor < 0) FailWithErrno(errno, (flags & O_CREAT) != 0 ? "create" : "open", path);
  return {descriptor, path};
}

FileDescriptor FileDescriptor::Temporary() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  const std::string description = "a temporary file in " + folder + " (TMPDIR)";
  std::string path = folder + "/fluvial-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) FailWithErrno(errno, "create", description);
  unlink(path.c_str());
  return {descriptor, description};
}

std::int64_t FileDescriptor::ReadAt(std::int64_t offset, std::span<char> out) const {
  std::int64_t done = 0;
  while (done < std::ssize(out)) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, out.data() + done, out.size() - done, offset + done));
    if (count < 0) FailWithErrno(errno, "read", path_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void FileDescriptor::WriteAll(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) FailWithErrno(errno, "write", path_);
    bytes.remove_prefix(count);
  }
}

void FileDescriptor::Sync() const {
  if (TEMP_FAILURE_RETRY(fsync(descriptor_)) != 0) FailWithErrno(errno, "sync", path_);
}

void FileDescriptor::Close() {
  if (close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
    FailWithErrno(errno, "write", path_);
  }
}

}  // namespace fluvial
