#include "storage/local_store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <set>

#include "base/file_descriptor.h"
#include "base/text.h"
#include "base/uri.h"

namespace fluvial {
namespace {

/// Another writer's Discard may remove a folder between our making it and our using it.
constexpr int kMaxFolderAttempts = 16;
constexpr std::int64_t kWritebackBytes = 4 << 20;

std::string_view NameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

FileInfo InfoOf(std::string_view name, const struct stat& status) {
  const timespec modified = status.st_mtim;
  return {std::string(name), status.st_size, modified.tv_sec * 1000 + modified.tv_nsec / 1'000'000,
          std::format("{:x}-{:x}-{:x}.{:x}", status.st_ino, status.st_size, modified.tv_sec,
                      modified.tv_nsec)};
}

struct stat StatusOf(const FileDescriptor& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) FailWithErrno(errno, "inspect", file.path());
  return status;
}

void RequirePossiblePath(std::string_view path) {
  if (path.contains('\0'))
    Fail(ErrorCode::kFileNotFound, "no file can have the name {}.", Quoted(path));
}

bool IsAbsence(int error_number) { return error_number == ENOENT || error_number == ENOTDIR; }

/// `flags` are those of fstatat(2). A missing folder is empty.
void ForEachEntry(const std::string& folder, int flags,
                  const std::function<bool(std::string_view)>& skip,
                  const std::function<void(const char* name, const struct stat& status)>& visit) {
  const auto close = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> listing(opendir(folder.c_str()), close);
  if (!listing && IsAbsence(errno)) return;
  if (!listing) FailWithErrno(errno, "list", folder);
  while (true) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == ".." || skip(name)) continue;
    if (struct stat status{}; fstatat(dirfd(listing.get()), entry->d_name, &status, flags) == 0) {
      visit(entry->d_name, status);
    } else if (errno != ENOENT) {
      FailWithErrno(errno, "inspect", folder + "/" + entry->d_name);
    }
  }
  if (errno != 0) FailWithErrno(errno, "list", folder);
}

class LocalInput final : public ReadableFile {
 public:
  // Without O_NONBLOCK, a log that names a pipe would hang its reader.
  explicit LocalInput(const std::string& path)
      : file_(FileDescriptor::Open(path, O_RDONLY | O_NONBLOCK)), size_(StatusOf(file_).st_size) {}

  std::int64_t size() const override { return size_; }
  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    return file_.ReadAt(offset, out);
  }

 private:
  FileDescriptor file_;
  std::int64_t size_;
};

/// A new file whose name is removed with this object unless it is kept, or this is a forked child.
class NewFile {
 public:
  explicit NewFile(FileDescriptor file) : file_(std::move(file)) {}
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() {
    if (!kept_ && getpid() == owner_) unlink(file_.path().c_str());
  }

  FileDescriptor* operator->() { return &file_; }
  const FileDescriptor& operator*() const { return file_; }
  void Keep() { kept_ = true; }

 private:
  FileDescriptor file_;
  bool kept_ = false;
  pid_t owner_ = getpid();
};

void SyncExistingFolder(const std::string& folder) {
  const FileDescriptor opened = FileDescriptor::Open(folder, O_RDONLY | O_DIRECTORY);
  // Some network and user-space file systems have no such operation, and need none.
  if (TEMP_FAILURE_RETRY(fsync(opened.get())) != 0 && errno != EINVAL && errno != ENOTSUP) {
    FailWithErrno(errno, "sync", folder);
  }
}

class LocalOutput final : public WritableFile {
 public:
  LocalOutput(FileDescriptor file, std::string final_path)
      : file_(std::move(file)), final_path_(std::move(final_path)) {}

  void Append(std::string_view bytes) override {
    file_->WriteAll(bytes);
    unflushed_bytes_ += std::ssize(bytes);
    if (unflushed_bytes_ >= kWritebackBytes) {
      // The disk then works while we encode, and the final sync has little left to wait for.
      sync_file_range(file_->get(), 0, 0, SYNC_FILE_RANGE_WRITE);
      unflushed_bytes_ = 0;
    }
  }

  void Close() override {
    file_->Sync();
    file_->Close();
    if (file_->path() != final_path_ && rename(file_->path().c_str(), final_path_.c_str()) != 0) {
      FailWithErrno(errno, "replace", final_path_);
    }
    file_.Keep();
  }

 private:
  NewFile file_;
  std::string final_path_;
  std::int64_t unflushed_bytes_ = 0;
};

/// Gives `from` the name `to`, unless that is taken. Returns 0 or an errno value.
int NameWithoutReplacing(const std::string& from, const std::string& to) {
  if (link(from.c_str(), to.c_str()) == 0) return 0;
  if (errno != EPERM && errno != ENOTSUP && errno != ENOSYS) return errno;
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS) return errno;
  Fail(ErrorCode::kUnsupportedFeature,
       "cannot commit {} safely: its file system has neither hard links nor a rename that does not "
       "replace. Put the table on another file system.",
       to);
}

class LocalStore final : public Store {
 public:
  explicit LocalStore(std::shared_ptr<Environment> environment)
      : environment_(std::move(environment)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t>) override {
    RequirePossiblePath(file);
    return std::make_unique<LocalInput>(file);
  }

  std::optional<FileInfo> Stat(const std::string& file) override {
    RequirePossiblePath(file);
    struct stat status{};
    const bool exists = lstat(file.c_str(), &status) == 0;
    const bool is_link = exists && S_ISLNK(status.st_mode);
    if (exists && (!is_link || stat(file.c_str(), &status) == 0)) {
      FileInfo info = InfoOf(NameOf(file), status);
      info.is_link = is_link;
      return info;
    }
    if (!IsAbsence(errno)) FailWithErrno(errno, "inspect", file);
    return std::nullopt;
  }

  std::vector<FileInfo> List(const std::string& folder, std::string_view start_after) override {
    std::vector<FileInfo> files;
    ForEachEntry(
        folder, 0, [&](std::string_view name) { return name <= start_after; },
        [&](const char* name, const struct stat& status) {
          if (S_ISREG(status.st_mode)) files.push_back(InfoOf(name, status));
        });
    std::ranges::sort(files, {}, &FileInfo::name);
    return files;
  }

  std::vector<FileInfo> ListTree(const std::string& folder,
                                 const std::function<bool(std::string_view)>& skip) override {
    std::vector<FileInfo> files;
    for (std::vector<std::string> pending = {""}; !pending.empty();) {
      const std::string prefix = std::move(pending.back());
      pending.pop_back();
      ForEachEntry(std::format("{}/{}", folder, prefix), AT_SYMLINK_NOFOLLOW, skip,
                   [&](const char* name, const struct stat& status) {
                     if (S_ISREG(status.st_mode)) files.push_back(InfoOf(prefix + name, status));
                     if (S_ISLNK(status.st_mode))
                       files.push_back({.name = prefix + name, .is_link = true});
                     if (S_ISDIR(status.st_mode)) pending.push_back(prefix + name + "/");
                   });
    }
    std::ranges::sort(files, {}, &FileInfo::name);
    return files;
  }

  void Delete(const std::string& folder, std::span<const std::string> paths) override {
    for (const std::string& path : paths) {
      const std::string file = std::format("{}/{}", folder, path);
      if (unlink(file.c_str()) != 0 && !IsAbsence(errno)) FailWithErrno(errno, "delete", file);
      std::string above(ParentOf(file));
      while (above.size() > folder.size() && rmdir(above.c_str()) == 0)
        above.resize(ParentOf(above).size());
    }
  }

  std::unique_ptr<WritableFile> Create(const std::string& file, Publish publish) override {
    return std::make_unique<LocalOutput>(
        CreateNew(publish == Publish::kAtomically ? TemporaryNameFor(file) : file), file);
  }

  std::optional<FileInfo> PutIfAbsent(const std::string& file, std::string_view bytes,
                                      Durability durability) override {
    NewFile temporary(CreateNew(TemporaryNameFor(file)));
    temporary->WriteAll(bytes);
    // A commit's time is its file's, and the kernel's own stamp lags the clock by up to a tick.
    std::array<timespec, 2> times{};
    times[0].tv_nsec = UTIME_OMIT;
    if (clock_gettime(CLOCK_REALTIME, &times[1]) == 0) futimens(temporary->get(), times.data());
    if (durability == Durability::kSynced) temporary->Sync();
    FileInfo info = InfoOf(NameOf(file), StatusOf(*temporary));
    temporary->Close();

    const int failure = NameWithoutReplacing(temporary->path(), file);
    if (failure == EEXIST) return std::nullopt;
    const bool refused = IsAbsence(failure) || failure == EACCES || failure == EROFS ||
                         failure == ENOSPC || failure == EDQUOT;
    if (refused) FailWithErrno(failure, "create", file);
    try {
      // Over NFS a link can happen and still be reported as failed.
      if (failure != 0) FailWithErrno(failure, "create", file);
      if (durability == Durability::kSynced) SyncExistingFolder(std::string(ParentOf(file)));
    } catch (const Error& error) {
      throw UncertainWrite(error.what());
    }
    return info;
  }

  void SyncFolder(const std::string& folder) override {
    MakeFolders(folder);
    SyncExistingFolder(folder);
  }

  void Discard(const std::string& file) override {
    if (unlink(file.c_str()) != 0 && !IsAbsence(errno)) FailWithErrno(errno, "delete", file);
    const std::scoped_lock lock(mutex_);
    for (std::string folder(ParentOf(file));
         made_folders_.contains(folder) && rmdir(folder.c_str()) == 0;
         folder = std::string(ParentOf(folder))) {
      made_folders_.erase(folder);
    }
  }

 private:
  /// Hidden, so that other engines pass it over.
  std::string TemporaryNameFor(std::string_view file) {
    return std::format("{}/.{}.{}.tmp", ParentOf(file), NameOf(file), environment_->NewUuid());
  }

  FileDescriptor CreateNew(const std::string& path) {
    for (int attempt = 1;; ++attempt) {
      const int descriptor =
          TEMP_FAILURE_RETRY(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      if (descriptor >= 0) return {descriptor, path};
      if (errno != ENOENT || attempt == kMaxFolderAttempts) FailWithErrno(errno, "create", path);
      MakeFolders(std::string(ParentOf(path)));
    }
  }

  void MakeFolders(const std::string& folder) {
    if (Stat(folder)) return;
    for (int attempt = 1; mkdir(folder.c_str(), 0777) != 0; ++attempt) {
      if (errno == EEXIST) return;
      if (errno != ENOENT || attempt == kMaxFolderAttempts) FailWithErrno(errno, "create", folder);
      MakeFolders(std::string(ParentOf(folder)));
    }
    const std::scoped_lock lock(mutex_);
    made_folders_.insert(folder);
  }

  std::shared_ptr<Environment> environment_;
  std::mutex mutex_;
  std::set<std::string> made_folders_;
};

}  // namespace

std::shared_ptr<Store> MakeLocalStore(std::shared_ptr<Environment> environment) {
  return std::make_shared<LocalStore>(std::move(environment));
}

}  // namespace fluvial
