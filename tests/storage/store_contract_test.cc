// What every Store must do. It runs on the local disk, or in the folder that FLUVIAL_TEST_LOCATION
// names, as tests/stores/test_contract.py has it do on each server.

#include <atomic>
#include <cstring>
#include <random>

#include <gmock/gmock.h>

#include "base/uri.h"
#include "base/work_queue.h"
#include "storage/store.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace fluvial {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

std::vector<std::string> NamesOf(const std::vector<FileInfo>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const FileInfo& file : files) names.push_back(file.name);
  return names;
}

std::string Noise(std::size_t size) {
  std::string bytes(size, '\0');
  std::mt19937_64 random(size);
  for (std::size_t at = 0; at + 8 <= size; at += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  return bytes;
}

class StoreContract : public testing::Test {
 protected:
  std::string At(std::string_view path) const { return std::format("{}/{}", folder_, path); }

  bool Put(std::string_view path, std::string_view bytes = "x") const {
    return store_->PutIfAbsent(At(path), bytes, Durability::kSynced).has_value();
  }

  std::vector<std::string> Tree() const {
    return NamesOf(store_->ListTree(folder_, [](std::string_view) { return false; }));
  }

  std::string Root() const {
    const char* location = std::getenv("FLUVIAL_TEST_LOCATION");
    return location != nullptr ? LocationOf(location) : scratch_.path();
  }

  ScratchFolder scratch_;
  std::string folder_ = Root() + "/" + SystemEnvironment()->NewUuid();
  std::shared_ptr<Store> store_ = StoreFor(folder_, SystemEnvironment(), {{"list_page_size", "3"}});
};

TEST_F(StoreContract, OfRacingPutsOneWinsAndItsBytesAreStored) {
  for (int round = 0; round < 20; ++round) {
    const std::string folder = std::format("{}/new", round);
    std::atomic<int> winners = 0;
    std::atomic<int> winner = -1;
    ParallelFor(8, 8, [&](std::size_t writer) {
      if (!Put(folder + "/file", std::to_string(writer))) return;
      ++winners;
      winner = static_cast<int>(writer);
    });
    EXPECT_EQ(winners, 1);
    EXPECT_EQ(ReadWholeFile(*store_, At(folder + "/file")), std::to_string(winner));
    EXPECT_THAT(NamesOf(store_->List(At(folder), "")), ElementsAre("file"));
  }
}

TEST_F(StoreContract, ListsTheFilesOfOneFolderInOrderAfterAName) {
  for (const char* path : {"t/c", "t/a", "t/b", "t/ba", "t/d/inner", "t/e", "t2/other", "t.x"})
    Put(path);
  EXPECT_THAT(NamesOf(store_->List(At("t"), "")), ElementsAre("a", "b", "ba", "c", "e"));
  EXPECT_THAT(NamesOf(store_->List(At("t"), "b")), ElementsAre("ba", "c", "e"));
  EXPECT_THAT(NamesOf(store_->List(At("t"), "bz")), ElementsAre("c", "e"));
  EXPECT_THAT(NamesOf(store_->List(At("t"), "e")), ElementsAre());
  EXPECT_THAT(NamesOf(store_->List(At("missing"), "")), ElementsAre());
}

TEST_F(StoreContract, ListsAndDeletesMoreFilesThanAPageOrABatchHolds) {
  std::vector<std::string> names(1030);
  ParallelFor(names.size(), 8, [&](std::size_t index) {
    names[index] = std::format("{:04}", index);
    store_->PutIfAbsent(At(names[index]), "", Durability::kUnsynced);
  });
  store_ = StoreFor(folder_, SystemEnvironment());
  EXPECT_THAT(NamesOf(store_->List(folder_, "")), ElementsAreArray(names));
  EXPECT_EQ(store_->List(folder_, "0009").size(), 1020);
  EXPECT_THAT(Tree(), ElementsAreArray(names));
  store_->Delete(folder_, std::span(names).subspan(1));
  EXPECT_THAT(Tree(), ElementsAre("0000"));
}

TEST_F(StoreContract, ATreeLeavesOutWhatIsSkippedAtAnyDepth) {
  for (const char* path : {"a-b", "a/b/c", "a/_skipped/d", "a/_e", "_f/g", "z"}) Put(path);
  const auto files =
      store_->ListTree(folder_, [](std::string_view name) { return name.starts_with('_'); });
  ASSERT_THAT(NamesOf(files), ElementsAre("a-b", "a/b/c", "z"));
  EXPECT_EQ(files[1].size, 1);
}

TEST_F(StoreContract, AwkwardNamesComeBackAsTheyWere) {
  std::vector<std::string> paths;
  for (const std::string name :
       {"a b", "a+b", "a%20b", "a%b", "a?b=c", "a#b", "a&b", "a;b", "a=b", "a'b\"", "<a>", "a~*!",
        "(a),b", "a@$b", " a", "é世🙂", "a..b", "[a]{b}", "a|^`b"}) {
    const std::string path = std::format("p={0}x/{0}", name);
    paths.push_back(path);
    EXPECT_TRUE(Put(path, path)) << path;
    EXPECT_EQ(ReadWholeFile(*store_, At(path)), path);
    EXPECT_EQ(store_->Stat(At(path)).value().name, name);
    const std::string folder(ParentOf(At(path)));
    EXPECT_THAT(NamesOf(store_->List(folder, "")), ElementsAre(name));
    EXPECT_THAT(NamesOf(store_->List(folder, name)), ElementsAre());
  }
  std::ranges::sort(paths);
  EXPECT_THAT(Tree(), ElementsAreArray(paths));
  store_->Delete(folder_, paths);
  EXPECT_THAT(Tree(), ElementsAre());
}

TEST_F(StoreContract, ATagIsTheSameHoweverItIsAskedForAndChangesWithTheFile) {
  const FileInfo put = store_->PutIfAbsent(At("f"), "xy", Durability::kUnsynced).value();
  for (const FileInfo& info :
       {put, store_->Stat(At("f")).value(), store_->List(folder_, "").at(0)}) {
    EXPECT_EQ(info.name, "f");
    EXPECT_EQ(info.size, 2);
    EXPECT_EQ(info.tag, put.tag);
    EXPECT_LT(std::abs(info.modified_millis - SystemEnvironment()->NowMillis()), 600'000);
  }
  store_->Discard(At("f"));
  EXPECT_NE(store_->PutIfAbsent(At("f"), "yx", Durability::kUnsynced).value().tag, put.tag);
}

TEST_F(StoreContract, ReadsAnyRangeWhateverSizeIsExpected) {
  for (const std::int64_t size : {0, 9, 3'000'000}) {
    const std::string bytes = Noise(size);
    Put(std::to_string(size), bytes);
    for (const auto expected : std::initializer_list<std::optional<std::int64_t>>{
             std::nullopt, size, 1, 2'500'000, 1 << 30}) {
      const auto file = store_->Open(At(std::to_string(size)), expected);
      ASSERT_EQ(file->size(), size);
      for (const std::int64_t offset : {std::int64_t{0}, size / 3, size - size / 10, size}) {
        std::string part(1'500'000, '\0');
        part.resize(file->ReadAt(offset, part));
        EXPECT_TRUE(part == bytes.substr(offset, 1'500'000)) << offset << " of " << size;
      }
    }
  }
}

TEST_F(StoreContract, ALargeFileArrivesWholeHoweverItIsCutUp) {
  for (const std::size_t size : {8U << 20, (16U << 20) + 1, 43'000'001U}) {
    const std::string bytes = Noise(size);
    const auto file = store_->Create(At(std::to_string(size)), Publish::kUnderNewName);
    for (std::size_t at = 0, step = 1; at < size; at += step, step *= 7)
      file->Append(std::string_view(bytes).substr(at, step));
    file->Close();
    EXPECT_TRUE(ReadWholeFile(*store_, At(std::to_string(size))) == bytes) << size;
  }
}

TEST_F(StoreContract, AFileThatIsNotClosedLeavesNothing) {
  for (const Publish publish : {Publish::kUnderNewName, Publish::kAtomically}) {
    for (const std::size_t size : {1U, 20'000'000U})
      store_->Create(At("f"), publish)->Append(Noise(size));
  }
  EXPECT_THAT(Tree(), ElementsAre());
}

TEST_F(StoreContract, AnAtomicFileReplacesTheOldOneOnlyWhenClosed) {
  Put("f", "old");
  store_->Create(At("f"), Publish::kAtomically)->Append("abandoned");
  const auto file = store_->Create(At("f"), Publish::kAtomically);
  file->Append("new");
  EXPECT_EQ(ReadWholeFile(*store_, At("f")), "old");
  file->Close();
  EXPECT_EQ(ReadWholeFile(*store_, At("f")), "new");
  EXPECT_THAT(Tree(), ElementsAre("f"));
}

TEST_F(StoreContract, AReaderNeverMixesAFileWithItsReplacement) {
  const std::string old = Noise(5'000'000);
  Put("f", old);
  const auto reader = store_->Open(At("f"), old.size());
  const auto replacement = store_->Create(At("f"), Publish::kAtomically);
  replacement->Append(std::string(old.size(), 'n'));
  replacement->Close();
  std::string bytes(old.size(), '\0');
  try {
    reader->ReadAt(0, bytes);
    EXPECT_TRUE(bytes == old);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kFileNotFound) << error.what();
  }
}

TEST_F(StoreContract, AMissingFileIsNamedAndIsNoErrorToDelete) {
  Put("f");
  EXPECT_THAT([&] { store_->Open(At("none"), 1); },
              Fails(ErrorCode::kFileNotFound, At("none") + ":"));
  EXPECT_EQ(ReadFileIfPresent(*store_, At("none")), std::nullopt);
  EXPECT_FALSE(store_->Stat(At("none")).has_value());
  store_->Discard(At("none"));
  store_->Delete(folder_, std::vector<std::string>{"none", "f", "nor/this"});
  EXPECT_THAT(Tree(), ElementsAre());
}

}  // namespace
}  // namespace fluvial
