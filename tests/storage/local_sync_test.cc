// The fault tests cut the power of a store in memory. These show that the real one syncs as that
// does.

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include <gmock/gmock.h>

#include "storage/store.h"
#include "support/scratch_folder.h"

namespace {

/// Returns the errno value with which the sync fails, or 0.
thread_local std::function<int(int descriptor)> on_sync;

}  // namespace

// Takes the place of the C library's in this program.
extern "C" int fsync(int fd) {
  const int failure = on_sync ? on_sync(fd) : 0;
  if (failure == 0) return static_cast<int>(syscall(SYS_fsync, fd));
  errno = failure;
  return -1;
}

namespace fluvial {
namespace {

class LocalSync : public testing::Test {
 protected:
  LocalSync() {
    on_sync = [this](int descriptor) {
      struct stat status{};
      EXPECT_EQ(fstat(descriptor, &status), 0);
      syncs_.push_back(
          std::format("{} {} it is named",
                      S_ISDIR(status.st_mode) ? "folder" : std::format("{} bytes", status.st_size),
                      std::filesystem::exists(file_) ? "after" : "before"));
      return syncs_.size() == failing_sync_ ? EIO : 0;
    };
  }
  ~LocalSync() override { on_sync = nullptr; }

  void Put() const { store_->PutIfAbsent(file_, "abc", Durability::kSynced); }
  void Write(Publish publish) const {
    const auto output = store_->Create(file_, publish);
    output->Append("abc");
    output->Close();
  }

  ScratchFolder folder_;
  std::string file_ = folder_ / "f";
  std::shared_ptr<Store> store_ = StoreFor(folder_.path(), SystemEnvironment());
  std::vector<std::string> syncs_;
  std::size_t failing_sync_ = 0;
};

TEST_F(LocalSync, ACommitIsSyncedThenNamedAndThenItsFolderSynced) {
  Put();
  EXPECT_THAT(syncs_,
              testing::ElementsAre("3 bytes before it is named", "folder after it is named"));
}

TEST_F(LocalSync, ADataFileIsSyncedWholeAndItsFolderOnRequest) {
  Write(Publish::kUnderNewName);
  store_->SyncFolder(folder_.path());
  EXPECT_THAT(syncs_,
              testing::ElementsAre("3 bytes after it is named", "folder after it is named"));
}

TEST_F(LocalSync, AReplacementIsSyncedBeforeItIsNamed) {
  Write(Publish::kAtomically);
  EXPECT_THAT(syncs_, testing::ElementsAre("3 bytes before it is named"));
}

TEST_F(LocalSync, AFileThatCannotBeSyncedIsNotLeft) {
  failing_sync_ = 1;
  EXPECT_THROW(Put(), Error);
  failing_sync_ = 2;
  EXPECT_THROW(Write(Publish::kUnderNewName), Error);
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
}

TEST_F(LocalSync, ACommitWhoseFolderCannotBeSyncedIsInDoubt) {
  failing_sync_ = 2;
  EXPECT_THROW(Put(), UncertainWrite);
}

}  // namespace
}  // namespace fluvial
