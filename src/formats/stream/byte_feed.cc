#include "formats/stream/byte_feed.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/error.h"
#include "formats/file_type.h"
#include "formats/local_path.h"
#include "formats/pipes.h"

namespace fluvial::formats {
namespace {

/// No pipe holds more, so one read empties it.
constexpr std::int64_t kFeedChunkBytes = 1 << 20;
/// How much of what was read is compared with the file after each read, at either end.
constexpr std::size_t kWatchedBytes = 16 << 10;

struct stat FeedStatus(const FileDescriptor& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) FailWithErrno(errno, "read", file.path());
  return status;
}

bool HasBytesAt(const FileDescriptor& file, std::int64_t offset, std::string_view bytes) {
  std::string found(bytes.size(), '\0');
  return file.ReadAt(offset, found) == std::ssize(bytes) && found == bytes;
}

}  // namespace

ByteFeed::ByteFeed(const std::string& path, bool follows)
    : path_(path),
      name_(path == kStandardStream ? "standard input" : path),
      follows_(follows),
      chunk_(kFeedChunkBytes, '\0') {
  RequireLocalFile(path);
  // Without O_NONBLOCK, opening a named pipe would wait for its writer, deaf to a stop.
  const FileDescriptor& file =
      file_.emplace(path == kStandardStream ? Duplicate(STDIN_FILENO, name_)
                                            : FileDescriptor::Open(path, O_RDONLY | O_NONBLOCK));
  const struct stat status = FeedStatus(file);
  if (S_ISDIR(status.st_mode))
    Fail(ErrorCode::kInvalidArgument, "{} is a folder. Name one file in it.", name_);
  is_file_ = S_ISREG(status.st_mode) && lseek(file.get(), 0, SEEK_CUR) == 0;
  size_at_start_ = status.st_size;
}

Arrival ByteFeed::Read(std::string& out, std::chrono::milliseconds patience) {
  return is_file_ ? ReadFile(out, patience) : ReadPipe(out, patience);
}

void ByteFeed::Seek(std::int64_t offset) {
  offset_ = offset;
  last_bytes_.clear();
}

Arrival ByteFeed::ReadPipe(std::string& out, std::chrono::milliseconds patience) {
  pollfd request{.fd = file_.value().get(), .events = POLLIN};
  const int ready = poll(&request, 1, static_cast<int>(patience.count()));
  if (ready == 0) return Arrival::kNothingYet;
  const ssize_t count = ready < 0 ? -1 : read(request.fd, chunk_.data(), chunk_.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return Arrival::kNothingYet;
  if (count < 0) FailWithErrno(errno, "read", name_);
  out.append(chunk_, 0, count);
  return count == 0 ? Arrival::kEnd : Arrival::kSome;
}

Arrival ByteFeed::ReadFile(std::string& out, std::chrono::milliseconds patience) {
  const std::int64_t wanted =
      follows_ ? kFeedChunkBytes
               : std::clamp<std::int64_t>(size_at_start_ - offset_, 0, kFeedChunkBytes);
  const std::string_view bytes(chunk_.data(),
                               file_.value().ReadAt(offset_, std::span(chunk_).first(wanted)));
  // After the read, so that it vouches for the new bytes too.
  if (!HasWhatWasRead(file_.value())) {
    Fail(ErrorCode::kInvalidInput,
         "{} was truncated or written anew while it was being read. If there is a copy of what it "
         "had, ingest that with the same --app-id. Give what it has now a new --app-id.",
         name_);
  }
  if (bytes.empty()) {
    if (!follows_) return Arrival::kEnd;
    if (path_ != kStandardStream) FollowName();
    std::this_thread::sleep_for(patience);
    return Arrival::kNothingYet;
  }
  if (offset_ == std::ssize(first_bytes_))
    first_bytes_.append(bytes.substr(0, kWatchedBytes - first_bytes_.size()));
  last_bytes_.append(bytes.substr(bytes.size() - std::min(bytes.size(), kWatchedBytes)));
  last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), kWatchedBytes));
  offset_ += std::ssize(bytes);
  out.append(bytes);
  return Arrival::kSome;
}

bool ByteFeed::HasWhatWasRead(const FileDescriptor& file) const {
  return HasBytesAt(file, 0, first_bytes_) &&
         HasBytesAt(file, offset_ - std::ssize(last_bytes_), last_bytes_);
}

/// A file that was moved is followed on, and so is a longer copy that took its place.
void ByteFeed::FollowName() {
  const struct stat held = FeedStatus(file_.value());
  struct stat named{};
  const bool exists = stat(path_.c_str(), &named) == 0;
  if (exists ? named.st_dev == held.st_dev && named.st_ino == held.st_ino : held.st_nlink > 0)
    return;
  if (FeedStatus(file_.value()).st_size > offset_) return;  // Its last bytes come first.
  if (!exists) {
    Fail(ErrorCode::kFileNotFound,
         "{} was deleted while it was being followed. If there is a copy, ingest that with the "
         "same --app-id.",
         name_);
  }
  FileDescriptor successor = FileDescriptor::Open(path_, O_RDONLY | O_NONBLOCK);
  // Any file starts as an empty one does, but the writer of one that was moved may yet fill it.
  const bool was_moved_empty = offset_ == 0 && held.st_nlink > 0;
  if (was_moved_empty || !S_ISREG(FeedStatus(successor).st_mode) || !HasWhatWasRead(successor)) {
    Fail(ErrorCode::kInvalidInput,
         "{} was rotated or replaced by another file. If the old one may have more rows, ingest it "
         "under its new name with the same --app-id. Give the new one a new --app-id.",
         name_);
  }
  file_.emplace(std::move(successor));
}

}  // namespace fluvial::formats
