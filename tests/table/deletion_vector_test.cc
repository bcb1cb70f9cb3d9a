#include "protocol/deletion_vector.h"

#include <bit>
#include <filesystem>

#include <roaring/roaring.h>
#include <zlib.h>

#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;

std::string Word(std::uint32_t value) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string BitmapOf(const std::vector<std::uint64_t>& rows) {
  roaring64_bitmap_t* bitmap = roaring64_bitmap_of_ptr(rows.size(), rows.data());
  std::string bytes(roaring64_bitmap_portable_size_in_bytes(bitmap), '\0');
  roaring64_bitmap_portable_serialize(bitmap, bytes.data());
  roaring64_bitmap_free(bitmap);
  return Word(1681511377) + bytes;
}

/// One file with the ids 1 to 6, from which another engine deletes through vectors.
class DeletionVectors : public TableTest {
 protected:
  DeletionVectors() {
    table_.Write(IdRows({1, 2, 3, 4, 5, 6}),
                 {.properties = {{"delta.enableDeletionVectors", "true"}}});
    file_ = Actions(0, "add")[0];
  }

  /// Commits the add before the remove: the order of lines must not matter.
  void DeleteRows(Version version, const std::vector<std::uint64_t>& rows) {
    const std::string bitmap = BitmapOf(rows);
    const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bitmap.data()), bitmap.size());
    vector_path_ = std::format("{}/vector {}.bin", path_, version);
    WriteText(vector_path_, "\x01" + Word(std::byteswap<std::uint32_t>(bitmap.size())) + bitmap +
                                Word(std::byteswap<std::uint32_t>(checksum)));
    Json removed = file_;
    removed["deletionTimestamp"] = environment_->NowMillis();
    file_["deletionVector"] = {
        {"storageType", "p"},
        {"pathOrInlineDv", std::format("file://{}/vector%20{}.bin", path_, version)},
        {"offset", 1},
        {"sizeInBytes", bitmap.size()},
        {"cardinality", rows.size()}};
    CommitLines(version, {{{"add", file_}}, {{"remove", removed}}});
  }

  Json file_;
  std::string vector_path_;
};

TEST_F(DeletionVectors, EachVersionHasItsOwnVectorAlsoThroughACheckpoint) {
  DeleteRows(1, {1});
  DeleteRows(2, {1, 4});
  EXPECT_EQ(SortedIds(table_.AtVersion(1).Scan()), (Ids{1, 3, 4, 5, 6}));
  EXPECT_EQ(ReadIds(), (Ids{1, 3, 4, 6}));
  Open().Checkpoint();
  std::filesystem::remove(LogFile(1));
  EXPECT_EQ(ReadIds(), (Ids{1, 3, 4, 6}));
  EXPECT_EQ(ReadIds("10 / (id - 2) > 0"), (Ids{3, 4, 6}));  // The deleted 2 is not divided by.
}

TEST_F(DeletionVectors, StillCountOnceThePropertyIsOff) {
  DeleteRows(1, {1, 4});
  table_.Write(IdRows({}), {.properties = {{"delta.enableDeletionVectors", "false"}}});
  table_.Checkpoint();
  const Snapshot snapshot = Open().Latest();
  EXPECT_EQ(Collect(snapshot.Scan({.columns = Texts{}}))->num_rows(), 4);
  EXPECT_EQ(ColumnTexts(snapshot.Describe(), "numRecords"), Texts{"4"});
  EXPECT_EQ(ColumnTexts(snapshot.Files(), "num_records"), Texts{"6"});
  EXPECT_EQ(ColumnTexts(snapshot.Files(), "num_deleted"), Texts{"2"});
}

TEST_F(DeletionVectors, AnOverwriteRemovesTheFileWithItsVector) {
  DeleteRows(1, {1});
  table_.Write(IdRows({7}), kOverwrite);
  EXPECT_EQ(Actions(2, "remove")[0]["deletionVector"], file_["deletionVector"]);
  EXPECT_EQ(ReadIds(), Ids{7});
}

TEST_F(DeletionVectors, ARewriteDoesNotReviveDeletedRows) {
  DeleteRows(1, {1});
  table_.Write(IdRows({60}), ReplaceWhere("id >= 6"));
  EXPECT_EQ(ReadIds(), (Ids{1, 3, 4, 5, 60}));
}

TEST_F(DeletionVectors, AnAbsentOffsetStaysAbsentThroughACheckpoint) {
  DeleteRows(1, {0});
  file_["deletionVector"].erase("offset");
  EditCommit(1, "add", [&](Json& add) { add = file_; });
  Open().Checkpoint();
  Open().Write(IdRows({7}), kOverwrite);
  EXPECT_FALSE(Actions(2, "remove")[0]["deletionVector"].contains("offset"));
  EXPECT_EQ(ReadIds(), Ids{7});
}

TEST_F(DeletionVectors, DamageIsRefusedNamingTheFile) {
  DeleteRows(1, {6});
  EXPECT_THAT([&] { ReadIds(); }, Fails(kCorruptData, "a row that the file does not have"));
  std::string bytes = ReadText(vector_path_);
  bytes[bytes.size() - 6] ^= 2;
  WriteText(vector_path_, bytes);
  EXPECT_THAT([&] { ReadIds(); }, Fails(kCorruptData, vector_path_, "checksum"));
  WriteText(vector_path_, bytes.substr(0, 9));
  EXPECT_THAT([&] { ReadIds(); }, Fails(kCorruptData, "cut short"));
  std::filesystem::remove(vector_path_);
  EXPECT_THAT([&] { ReadIds(); }, Fails(kFileNotFound, vector_path_));
}

TEST(DecodeVector, RefusesANegativeSize) {
  EXPECT_THAT([] { DecodeVector({.size_bytes = -5}, "abc"); },
              Fails(ErrorCode::kCorruptData, "negative"));
}

}  // namespace
}  // namespace fluvial
