#include <sys/wait.h>
#include <unistd.h>

#include "ops_fixture.h"

// What maintenance does about files that are gone, must stay, or come from elsewhere.

namespace fluvial {
namespace {

class FileUpkeep : public OpsTest {
 protected:
  std::string Lose(std::string_view part) const {
    const Texts files = DataFilesOnDisk();
    const auto file =
        std::ranges::find_if(files, [&](const std::string& path) { return path.contains(part); });
    std::filesystem::remove(path_ + "/" + *file);
    return *file;
  }
};

TEST_F(FileUpkeep, RepairDropsJustTheMissingFiles) {
  table_.Write(IdRows({1, 2}, "a:b"),
               {.partition_by = Texts{"p"}, .properties = {{kVectors, "true"}}});
  table_.Write(IdRows({3}, "c"));
  table_.Delete({"id = 1"});
  EXPECT_FALSE(table_.Repair({.dry_run = false}).commit.committed);
  const std::string lost = Lose("p=a");
  EXPECT_THAT(table_.Repair().files, ElementsAre(lost));
  EXPECT_EQ(table_.Latest().version(), 2);

  const RepairResult result = table_.Repair({.dry_run = false}, On(table_.AtVersion(1)));
  EXPECT_THAT(result.files, ElementsAre(lost));
  EXPECT_EQ(result.commit.version, 3);
  EXPECT_EQ(Actions(3, "commitInfo")[0]["operation"], "FSCK");
  EXPECT_EQ(ReadIds(), Ids{3});
}

TEST_F(FileUpkeep, RepairKeepsAFileThatItCannotSeeOrThatLacksOnlyItsVector) {
  EXPECT_THAT([&] { table_.Repair(); }, Fails(kTableNotFound));
  table_.Write(IdRows({1, 2}), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id = 1"});
  store_->before = FailRequests("stat", ".parquet");
  EXPECT_THAT([&] { table_.Repair({.dry_run = false}); }, Fails(kStorageFailure));
  store_->before = nullptr;
  Lose("deletion_vector");
  const RepairResult result = table_.Repair({.dry_run = false});
  EXPECT_THAT(result.files, IsEmpty());
  EXPECT_THAT(result.commit.notices, ElementsAre(HasSubstr("deletion vector is missing")));
  EXPECT_EQ(table_.Latest().version(), 1);
}

TEST_F(FileUpkeep, RepairSparesACloneWhoseSourceIsAway) {
  table_.Write(IdRows({1}, "a"), kByP);
  table_.Write(IdRows({2}, "b"));
  const Table clone(path_ + "-clone");
  clone.CloneFrom(table_.Latest());
  std::filesystem::rename(path_, path_ + "-away");
  EXPECT_THAT([&] { clone.Repair({.dry_run = false}); }, Fails(kFileNotFound, "not mounted"));
  std::filesystem::create_directory(path_);  // As a mount point is.
  EXPECT_THAT([&] { clone.Repair({.dry_run = false}); }, Fails(kFileNotFound, "not mounted"));
  std::filesystem::rename(path_ + "-away", path_);
  EXPECT_EQ(SortedIds(clone.Latest().Scan()), (Ids{1, 2}));

  std::filesystem::remove_all(path_ + "/p=a");
  EXPECT_THAT(clone.Repair({.dry_run = false}).files, ElementsAre(HasSubstr(path_ + "/p=a/")));
  EXPECT_EQ(SortedIds(clone.Latest().Scan()), Ids{2});
}

TEST_F(FileUpkeep, AForkedChildDeletesNoFileOfItsParent) {
  std::optional<Transaction> work = table_.Begin();
  work->Write(IdRows({1}));
  auto unfinished = store_->Create(path_ + "/unfinished", Publish::kUnderNewName);
  unfinished->Append("x");
  const pid_t child = fork();
  if (child == 0) {
    work.reset();
    unfinished.reset();
    _exit(0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  unfinished->Close();
  EXPECT_EQ(ReadText(path_ + "/unfinished"), "x");
  std::move(*work).Commit();
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(FileUpkeep, AVacuumCanSpareUnlistedFilesAndChosenVersions) {
  table_.Write(IdRows({1, 2}), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id = 1"});
  table_.Write(IdRows({3}), kOverwrite);
  const Texts unwanted = LiveFiles();
  table_.Write(IdRows({4}), kOverwrite);
  WriteText(path_ + "/crashed.parquet", "x");
  environment_->shift_millis = 8 * kDayMillis;
  EXPECT_THAT([&] { table_.Vacuum({.dry_run = false, .keep_versions = {9}}); },
              Fails(kVersionNotFound));
  EXPECT_EQ(table_.Vacuum({.dry_run = false, .unlisted_files = false, .keep_versions = {1}}).files,
            unwanted);
  EXPECT_THAT(table_.Vacuum({.dry_run = false, .keep_versions = {1}}).files,
              ElementsAre("crashed.parquet"));
  EXPECT_THAT(ReadAt(1), ElementsAre("2"));
  EXPECT_EQ(table_.Vacuum({.unlisted_files = false}).files.size(), 2);
}

TEST_F(FileUpkeep, BothEntriesOfAVacuumHaveItsOptions) {
  table_.Write(IdRows({1}));
  const TransactionOptions options{.app_version = AppVersion{"job", 1},
                                   .commit_info = {{"by", "1"}}};
  for (int run = 0; run < 2; ++run) table_.Vacuum({.dry_run = false}, options);
  EXPECT_EQ(table_.Latest().version(), 2);
  for (const Version version : {1, 2}) EXPECT_EQ(Actions(version, "commitInfo")[0]["by"], 1);
  EXPECT_THAT(Actions(1, "txn"), IsEmpty());
  EXPECT_EQ(table_.Latest().app_version("job"), 1);
}

TEST_F(FileUpkeep, ARestoreCanGoOnWithoutAFileButNotWithoutItsVector) {
  table_.Write(IdRows({1}, "a"), {.partition_by = Texts{"p"}, .properties = {{kVectors, "true"}}});
  table_.Write(IdRows({2, 3}, "b"));
  table_.Delete({"id = 2"});
  table_.Delete({});
  Lose("p=a");
  EXPECT_THAT([&] { table_.Restore({.version = 1}); }, Fails(kFileNotFound));
  CommitResult result = table_.Restore({.version = 1, .ignore_missing_files = true});
  EXPECT_EQ(ReadIds(), (Ids{2, 3}));
  EXPECT_EQ(result.metrics["numOfFilesAfterRestore"], 1);
  EXPECT_THAT(result.notices, ElementsAre(HasSubstr("not restored")));
  Lose("deletion_vector");
  EXPECT_THAT([&] { table_.Restore({.version = 2, .ignore_missing_files = true}); },
              Fails(kFileNotFound, "deletion_vector"));
}

TEST_F(FileUpkeep, FoldersWithBareValuesAreConverted) {
  table_.Write(IdRows({1}));
  const std::string file = path_ + "/" + DataFilesOnDisk()[0];
  WriteText(path_ + "/2025/a%20b/x.parquet", ReadText(file));
  std::filesystem::remove_all(path_ + "/_delta_log");
  EXPECT_THAT([&] { table_.Convert({.bare_folder_names = true}); }, Fails(kInvalidArgument));
  const ConvertOptions options{.partition_by = {{{"year", "INT"}, {"p", "STRING"}}},
                               .bare_folder_names = true,
                               .name = "events",
                               .comment = "All of them"};
  EXPECT_THAT([&] { table_.Convert(options); }, Fails(kInvalidInput, "2 partition columns"));
  std::filesystem::remove(file);
  table_.Convert(options);
  EXPECT_THAT(Read(), ElementsAre("1|2025|a b"));
  EXPECT_EQ(Actions(0, "metaData")[0]["name"], "events");
  EXPECT_EQ(Actions(0, "metaData")[0]["description"], "All of them");
}

TEST_F(FileUpkeep, AFeedMayBeAskedForMoreThanThereIs) {
  table_.Write(IdRows({1}), {.properties = {{kFeed, "true"}}});
  table_.Write(IdRows({2}));
  SetFileMillis(LogFile(0), 1000);
  SetFileMillis(LogFile(1), 5000);
  const auto at = [](int millis) { return Timestamp(std::chrono::milliseconds(millis)); };
  const auto read = [&](ChangesOptions options) {
    options.allow_out_of_range = true;
    return ColumnTexts(table_.Changes(options), "id");
  };
  EXPECT_THAT(read({.from_version = 1, .to_version = 9}), ElementsAre("2"));
  EXPECT_THAT(read({.from_version = 2}), IsEmpty());
  EXPECT_THAT(read({.from_timestamp = at(6000)}), IsEmpty());
  EXPECT_THAT(read({.from_timestamp = at(2000), .to_timestamp = at(3000)}), IsEmpty());
  EXPECT_THAT(read({.from_version = 0, .to_timestamp = at(1)}), IsEmpty());
  EXPECT_THAT([&] { read({.from_version = 9, .to_version = 5}); }, Fails(kInvalidArgument));
  EXPECT_THAT([&] { read({.from_version = -1}); }, Fails(kVersionNotFound));
}

TEST_F(FileUpkeep, OptimizeTellsWhatItConsidered) {
  table_.Write(IdRows({1}, "a"), kByP);
  table_.Write(IdRows({2, 3, 4, 5}, "a"));
  table_.Write(IdRows({6}, "b"));
  auto metrics = table_.Optimize().metrics;
  EXPECT_EQ(metrics.at("minRemovedFileSize"), Actions(0, "add")[0]["size"]);
  EXPECT_EQ(metrics.at("maxRemovedFileSize"), Actions(1, "add")[0]["size"]);
  EXPECT_EQ(metrics.at("minFileSize"), Actions(3, "add")[0]["size"]);
  EXPECT_EQ(metrics.at("partitionsOptimized"), 1);
  EXPECT_EQ(metrics.at("numBatches"), 1);
  EXPECT_EQ(metrics.at("totalConsideredFiles"), 3);
  EXPECT_EQ(metrics.at("totalFilesSkipped"), 1);
  EXPECT_FALSE(Actions(3, "commitInfo")[0]["operationMetrics"].contains("numBatches"));
  metrics = table_.Optimize().metrics;
  EXPECT_EQ(metrics.at("totalFilesSkipped"), 2);
  EXPECT_EQ(metrics.at("maxFileSize"), 0);
}

}  // namespace
}  // namespace fluvial
