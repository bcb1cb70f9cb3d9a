#include "offset_file.h"

#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "fluvial/error.h"

namespace fluvial::cli {
namespace {

/// Far more than an offset has, so that the engine refuses what is longer.
constexpr std::size_t kMostOffsetBytesRead = 64 << 10;

[[noreturn]] void FailOffsetFile(const std::string& action, const std::filesystem::path& path,
                                 int error_number) {
  throw Error(ErrorCode::kStorageFailure, "cannot " + action + " the offset file " + path.string() +
                                              ": " + std::generic_category().message(error_number) +
                                              ". Name a file in a folder that you may write to.");
}

bool WriteSyncedFile(const std::filesystem::path& path, const std::string& text) {
  const OpenFile file(std::fopen(path.c_str(), "wxe"));
  return file && std::fputs(text.c_str(), file.get()) >= 0 && std::fflush(file.get()) == 0 &&
         fsync(fileno(file.get())) == 0;
}

bool SyncFolderEntries(const std::filesystem::path& folder) {
  const OpenFile file(std::fopen(folder.c_str(), "re"));
  // Some file systems cannot sync a folder.
  return file && (fsync(fileno(file.get())) == 0 || errno == EINVAL);
}

}  // namespace

OffsetFile::OffsetFile(const std::string& path) {
  std::error_code error;
  // Renaming over a symbolic link would replace the link, not its file.
  path_ = std::filesystem::absolute(path, error);
  if (!error) path_ = std::filesystem::weakly_canonical(path_, error);
  if (error) FailOffsetFile("use", path, error.value());
  if (path.contains("://") ||
      (std::filesystem::exists(path_, error) && !std::filesystem::is_regular_file(path_, error)))
    throw Error(ErrorCode::kInvalidArgument,
                "the offset file " + path + " is no plain local file. Name one that is.");
  // The file itself cannot carry the lock, since it is replaced.
  lock_.reset(std::fopen(Companion(".lock").c_str(), "ae"));
  if (!lock_) FailOffsetFile("lock", path_, errno);
  // Some file systems have no locks.
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(ErrorCode::kInvalidArgument,
                "another process is using the offset file " + path +
                    ", and both would print the same rows. Wait for it, or name another file.");
  }
}

std::filesystem::path OffsetFile::Companion(const std::string& extension) const {
  return path_.parent_path() / ("." + path_.filename().string() + extension);
}

std::optional<std::string> OffsetFile::Read() const {
  const OpenFile file(std::fopen(path_.c_str(), "re"));
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) FailOffsetFile("read", path_, errno);
  std::string text(kMostOffsetBytesRead, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) FailOffsetFile("read", path_, errno);
  if (text.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "the offset file " + path_.string() +
                                                 " is empty. Delete it to start a new stream.");
  }
  return text;
}

void OffsetFile::Replace(const std::string& offset) const {
  const std::filesystem::path draft = Companion(".tmp");
  unlink(draft.c_str());  // A killed process may have left it.
  if (WriteSyncedFile(draft, offset + "\n") && std::rename(draft.c_str(), path_.c_str()) == 0 &&
      SyncFolderEntries(path_.parent_path()))
    return;
  const int error_number = errno;
  unlink(draft.c_str());
  FailOffsetFile("write", path_, error_number);
}

}  // namespace fluvial::cli
