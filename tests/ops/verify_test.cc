#include "ops_fixture.h"

namespace fluvial {
namespace {

/// Versions 0 to 3, with a checkpoint at 1 and a deletion vector.
class Verifying : public OpsTest {
 protected:
  Verifying() {
    table_.Write(Counted(0, 1000), {.properties = {{kVectors, "true"}}});
    table_.Write(Counted(1000, 1));
    table_.Checkpoint();
    table_.Delete({"id = 1"});
    table_.Write(Counted(2000, 1));
  }

  std::string DataFile(Version version) const {
    return path_ + "/" + Actions(version, "add")[0]["path"].get<std::string>();
  }

  Texts Damaged(bool read_data = true) const {
    Texts locations;
    for (const Problem& problem : Open().Verify({read_data}).problems)
      locations.push_back(problem.location);
    return locations;
  }
};

TEST_F(Verifying, ASoundTableHasNoProblem) {
  const VerifyResult result = Open().Verify();
  EXPECT_THAT(result.problems, IsEmpty());
  EXPECT_EQ(std::tuple(result.commits, result.checkpoints, result.data_files), std::tuple(4, 1, 3));
}

TEST_F(Verifying, NamesEveryMissingOrDamagedFile) {
  const std::string vector = path_ + "/" + DataFilesOnDisk()[0];
  std::filesystem::remove(DataFile(1));
  std::filesystem::resize_file(DataFile(3), 10);
  WriteText(vector, std::string(std::filesystem::file_size(vector), 'x'));
  EXPECT_THAT(Damaged(false), testing::UnorderedElementsAre(DataFile(1), DataFile(3), vector));
}

TEST_F(Verifying, FindsAFlippedBitOnlyByReading) {
  std::string bytes = ReadText(DataFile(0));
  bytes[60] ^= 1;  // In the first page.
  WriteText(DataFile(0), bytes);
  EXPECT_THAT(Damaged(false), IsEmpty());
  EXPECT_THAT(Damaged(), ElementsAre(DataFile(0)));
}

TEST_F(OpsTest, NoFlippedBitInADataFileGivesWrongRows) {
  table_.Write(RowsOf("id BIGINT, v STRING, l ARRAY<INT>",
                      R"([[1, "a", [1]], [2, null, []], [3, "a", null], [4, "b", [2, 3]]])"),
               {}, {.parquet = {.max_page_rows = 2, .batch_rows = 2}});
  const Snapshot snapshot = table_.Latest();
  const auto reads = [&] {
    return std::vector{SortedTexts(snapshot.Scan()),
                       SortedTexts(snapshot.Scan({.filter = "id = 1"})),
                       SortedTexts(snapshot.Scan({.filter = "v > 'a'"}))};
  };
  const auto right = reads();
  const std::string file = path_ + "/" + LiveFiles()[0];
  const std::string sound = ReadText(file);
  int unnoticed = 0;
  for (std::size_t bit = 0; bit < sound.size() * 8; ++bit) {
    std::string bytes = sound;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    WriteText(file, bytes);
    try {
      ASSERT_EQ(reads(), right) << bit;
      unnoticed += table_.Verify().problems.empty() ? 1 : 0;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), kCorruptData) << error.what();
      ASSERT_THAT(error.what(), HasSubstr(file));
    }
  }
  // Nothing reads the first PAR1, and without its mark the seal is only unused bytes.
  EXPECT_EQ(unnoticed, 8 * std::string_view("PAR1FLVSEAL1").size());
}

TEST_F(Verifying, FindsStatisticsThatRuleOutAValue) {
  for (const char* wrong : {R"({"minValues":{"id":2001}})", R"({"maxValues":{"v":-1}})",
                            R"({"numRecords":1,"nullCount":{"v":1}})"}) {
    EditCommit(3, "add", [&](Json& add) { add["stats"] = wrong; });
    EXPECT_THAT(Damaged(), ElementsAre(DataFile(3))) << wrong;
  }
}

TEST_F(Verifying, FindsDamageBeforeACheckpointThatHidesItFromReaders) {
  WriteText(LogFile(0), "{");
  EXPECT_EQ(ReadIds().size(), 1001);
  EXPECT_THAT(Damaged(), ElementsAre(LogFile(0)));
}

TEST_F(Verifying, NamesAMissingCommitAtTheEndOrBefore) {
  std::filesystem::remove(LogFile(3));
  EXPECT_THAT(Damaged(), ElementsAre(LogFile(3)));
  std::filesystem::remove(LogFile(1));
  EXPECT_THAT(Damaged(), ElementsAre(LogFile(1), LogFile(3)));
}

TEST_F(Verifying, AGapIsNoProblemAmongTheVersionsThatHaveExpired) {
  table_.Checkpoint();
  std::filesystem::remove(LogFile(2));
  EXPECT_THAT(Damaged(), ElementsAre(LogFile(2)));
  EXPECT_THAT([&] { Open().AtVersion(2); }, Fails(kCorruptLog, LogFile(2)));
  environment_->shift_millis += 31 * kDayMillis;
  EXPECT_THAT(Damaged(), IsEmpty());
  EXPECT_THAT([&] { Open().AtVersion(2); },
              Fails(kVersionNotFound, "older than the log's retention"));
  Set("delta.enableExpiredLogCleanup", "false");
  EXPECT_THAT(Damaged(), ElementsAre(LogFile(2)));
}

TEST_F(Verifying, ACleanupLeavesNoPointerToACheckpointThatItDeletes) {
  const std::string pointer = path_ + "/_delta_log/_last_checkpoint";
  const std::string stale = ReadText(pointer);
  table_.Checkpoint();
  WriteText(pointer, stale);
  environment_->shift_millis += 31 * kDayMillis;
  EXPECT_GT(table_.CleanLog(), 0);
  EXPECT_THAT(Damaged(), IsEmpty());
}

TEST_F(OpsTest, ACheckpointOfTheFirstVersionIsVerifiedWithoutItsCommit) {
  table_.Write(Counted(0, 1));
  table_.Checkpoint();
  std::filesystem::remove(LogFile(0));
  const VerifyResult result = Open().Verify();
  EXPECT_THAT(result.problems, IsEmpty());
  EXPECT_EQ(result.data_files, 1);
}

TEST_F(Verifying, ComparesACheckpointWithTheCommits) {
  std::filesystem::copy_file(LogFile(1, ".checkpoint.parquet"), LogFile(2, ".checkpoint.parquet"));
  const VerifyResult result = Open().Verify();
  ASSERT_EQ(result.problems.size(), 1);
  EXPECT_THAT(result.problems[0].message, HasSubstr("checkpoint of version 2 disagrees"));
  std::filesystem::remove(LogFile(1, ".checkpoint.parquet"));
  EXPECT_THAT(Damaged(), testing::Contains(path_ + "/_delta_log/_last_checkpoint"));
}

}  // namespace
}  // namespace fluvial
