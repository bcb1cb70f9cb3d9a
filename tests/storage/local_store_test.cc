#include <atomic>
#include <filesystem>

#include <gmock/gmock.h>

#include "base/work_queue.h"
#include "storage/store.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace fluvial {
namespace {

using testing::ElementsAre;

class LocalStore : public testing::Test {
 protected:
  std::vector<std::string> Names(const std::string& folder,
                                 std::string_view start_after = "") const {
    std::vector<std::string> names;
    for (const FileInfo& file : store_->List(folder, start_after)) names.push_back(file.name);
    return names;
  }

  bool Put(const std::string& file, std::string_view bytes) const {
    return store_->PutIfAbsent(file, bytes, Durability::kSynced).has_value();
  }

  ScratchFolder folder_;
  std::shared_ptr<Store> store_ = StoreFor(folder_.path(), SystemEnvironment());
};

TEST_F(LocalStore, OfRacingPutsOneWinsAndItsBytesAreStored) {
  for (int round = 0; round < 20; ++round) {
    const std::string file = folder_ / (std::to_string(round) + "/new/file");
    std::atomic<int> winners = 0;
    std::atomic<int> winner = -1;
    ParallelFor(8, 8, [&](std::size_t writer) {
      if (!Put(file, std::to_string(writer))) return;
      ++winners;
      winner = static_cast<int>(writer);
    });
    EXPECT_EQ(winners, 1);
    EXPECT_EQ(ReadWholeFile(*store_, file), std::to_string(winner));
    EXPECT_THAT(Names(folder_ / (std::to_string(round) + "/new")), ElementsAre("file"));
  }
}

TEST_F(LocalStore, ListsFilesInOrderAfterAName) {
  for (const char* name : {"c", "a", "b", "ba", "d/inner"}) Put(folder_ / name, "x");
  EXPECT_THAT(Names(folder_.path(), "b"), ElementsAre("ba", "c"));
  EXPECT_THAT(Names(folder_ / "missing"), ElementsAre());
}

TEST_F(LocalStore, ATagIsTheSameHoweverItIsAskedForAndChangesWithTheFile) {
  const std::string tag =
      store_->PutIfAbsent(folder_ / "f", "x", Durability::kUnsynced).value().tag;
  EXPECT_EQ(store_->Stat(folder_ / "f").value().tag, tag);
  EXPECT_EQ(store_->List(folder_.path(), "").at(0).tag, tag);
  store_->Discard(folder_ / "f");
  EXPECT_NE(store_->PutIfAbsent(folder_ / "f", "x", Durability::kUnsynced).value().tag, tag);
}

TEST_F(LocalStore, AnAtomicFileReplacesTheOldOneOnlyWhenClosed) {
  Put(folder_ / "f", "old");
  store_->Create(folder_ / "f", Publish::kAtomically)->Append("abandoned");
  const auto file = store_->Create(folder_ / "f", Publish::kAtomically);
  file->Append("new");
  EXPECT_EQ(ReadWholeFile(*store_, folder_ / "f"), "old");
  file->Close();
  EXPECT_EQ(ReadWholeFile(*store_, folder_ / "f"), "new");
  EXPECT_THAT(Names(folder_.path()), ElementsAre("f"));
}

TEST_F(LocalStore, DiscardingRemovesOnlyTheFoldersThatItMade) {
  std::filesystem::create_directory(folder_ / "users");
  store_->Create(folder_ / "users/ours/f", Publish::kUnderNewName)->Close();
  store_->Discard(folder_ / "users/ours/f");
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "users"));
}

TEST_F(LocalStore, FailuresNameThePath) {
  Put(folder_ / "f", "x");
  EXPECT_THAT([&] { store_->Open(folder_ / "none", 1); },
              Fails(ErrorCode::kFileNotFound, folder_ / "none"));
  EXPECT_THAT([&] { Put(folder_ / "f/below", "x"); },
              Fails(ErrorCode::kFileNotFound, "f/", "Not a directory"));
  EXPECT_EQ(ReadFileIfPresent(*store_, folder_ / "none"), std::nullopt);
}

}  // namespace
}  // namespace fluvial
