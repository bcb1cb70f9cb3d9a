#include <filesystem>

#include <gmock/gmock.h>

#include "storage/store.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace fluvial {
namespace {

class LocalStore : public testing::Test {
 protected:
  bool Put(const std::string& file, std::string_view bytes) const {
    return store_->PutIfAbsent(file, bytes, Durability::kSynced).has_value();
  }

  ScratchFolder folder_;
  std::shared_ptr<Store> store_ = StoreFor(folder_.path(), SystemEnvironment());
};

TEST_F(LocalStore, ATagChangesEvenIfTheBytesDoNot) {
  const std::string tag =
      store_->PutIfAbsent(folder_ / "f", "x", Durability::kUnsynced).value().tag;
  store_->Discard(folder_ / "f");
  EXPECT_NE(store_->PutIfAbsent(folder_ / "f", "x", Durability::kUnsynced).value().tag, tag);
}

TEST_F(LocalStore, DiscardingRemovesOnlyTheFoldersThatItMade) {
  std::filesystem::create_directory(folder_ / "users");
  store_->Create(folder_ / "users/ours/f", Publish::kUnderNewName)->Close();
  store_->Discard(folder_ / "users/ours/f");
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "users"));
}

TEST_F(LocalStore, FailuresNameThePath) {
  Put(folder_ / "f", "x");
  EXPECT_THAT([&] { Put(folder_ / "f/below", "x"); },
              Fails(ErrorCode::kFileNotFound, "f/", "Not a directory"));
}

}  // namespace
}  // namespace fluvial
