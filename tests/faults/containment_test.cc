#include "base/uri.h"
#include "ops/ops_fixture.h"

namespace fluvial {
namespace {

namespace fs = std::filesystem;

/// Beside the table lies a folder of someone else's old Parquet files.
class Containment : public OpsTest {
 protected:
  Containment() { WriteText(outside_, "theirs"); }

  Texts FilesOutside() const {
    Texts files;
    for (const auto& entry : fs::recursive_directory_iterator(scratch_.path())) {
      if (entry.path() != path_ && !entry.path().string().starts_with(path_ + "/"))
        files.push_back(entry.path());
    }
    std::ranges::sort(files);
    return files;
  }

  void TearDown() override {
    EXPECT_THAT(FilesOutside(), ElementsAre(scratch_ / "table2", outside_));
  }

  const std::string outside_ = scratch_ / "table2/theirs.parquet";
};

TEST_F(Containment, VacuumDeletesNothingOutsideWhateverTheLogSays) {
  table_.Write(Counted(0, 3));
  std::vector<Json> removals;
  for (const std::string& path :
       {outside_, UriOf(outside_), std::string("../table2/theirs.parquet"),
        std::string("%2E%2E%2Ftable2%2Ftheirs.parquet"), path_ + "/../table2/theirs.parquet",
        std::string("link/theirs.parquet"), std::string("link.parquet"), std::string("..")})
    removals.push_back(
        {{"remove", {{"path", path}, {"deletionTimestamp", 1}, {"dataChange", true}}}});
  CommitLines(1, removals);
  fs::create_directory_symlink(scratch_ / "table2", path_ + "/link");
  fs::create_directory_symlink(scratch_ / "table2", path_ + "/_change_data");
  fs::create_symlink(outside_, path_ + "/link.parquet");
  WriteText(path_ + "/leftover.parquet", "ours");
  EXPECT_THAT(VacuumAll().files, ElementsAre("leftover.parquet"));
  EXPECT_THAT(ReadIds(), ElementsAre(0, 1, 2));
}

TEST_F(Containment, LogCleanupFollowsNoLinkToSidecars) {
  table_.Write(Counted(0, 1));
  table_.Write(Counted(1, 1));
  table_.Checkpoint();
  fs::create_directory_symlink(scratch_ / "table2", path_ + "/_delta_log/_sidecars");
  environment_->shift_millis += 40 * kDayMillis;
  EXPECT_GT(table_.CleanLog(), 0);
}

TEST_F(Containment, ManifestsAreWrittenThroughNoLink) {
  table_.Write(IdRows({1}, "a"), kByP);
  const std::string folder = path_ + "/_symlink_format_manifest";
  for (const std::string& link : {folder, folder + "/p=a"}) {
    fs::create_directories(fs::path(link).parent_path());
    fs::create_directory_symlink(scratch_ / "table2", link);
    EXPECT_THAT([&] { table_.GenerateManifests(); },
                Fails(kUnsupportedFeature, link + " is a link"));
    fs::remove(link);
  }
  WriteText(folder + "/notes.txt", "not ours");
  table_.GenerateManifests();
  EXPECT_TRUE(fs::exists(folder + "/notes.txt"));
}

/// Moves a file or folder of the table, and leaves a link in its place.
void MoveBehindLink(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  fs::rename(from, to);
  fs::create_symlink(to, from);
}

TEST_F(Containment, VacuumKeepsWhatLinksInsideTheTableLeadTo) {
  table_.Write(Counted(0, 3), {.properties = {{"delta.checkpointPolicy", "v2"}}});
  table_.Checkpoint();
  const Table inner(path_ + "/inner");
  inner.Write(Counted(7, 1));
  MoveBehindLink(path_ + "/" + LiveFiles()[0], path_ + "/cold/2024.parquet");
  MoveBehindLink(path_ + "/_delta_log/_sidecars", path_ + "/sidecars");
  MoveBehindLink(path_ + "/_delta_log", path_ + "/log");
  MoveBehindLink(path_ + "/inner/_delta_log", path_ + "/.inner_log");
  fs::create_directory_symlink(path_, path_ + "/self");
  WriteText(path_ + "/cold/leftover.parquet", "ours");
  EXPECT_THAT(VacuumAll().files, ElementsAre("cold/leftover.parquet"));
  EXPECT_THAT(ReadIds(), ElementsAre(0, 1, 2));
  EXPECT_THAT(SortedIds(inner.Latest().Scan()), ElementsAre(7));
}

TEST_F(Containment, VacuumKeepsWhatAHiddenLinkInTheLogLeadsTo) {
  table_.Write(Counted(0, 3));
  fs::rename(path_ + "/" + LiveFiles()[0], path_ + "/real.parquet");
  fs::create_symlink("real.parquet", path_ + "/_link.parquet");
  EditCommit(0, "add", [](Json& add) { add["path"] = "_link.parquet"; });
  table_ = Open();
  EXPECT_THAT(VacuumAll().files, IsEmpty());
}

TEST_F(Containment, VacuumKeepsLeftoversWhileTheTableLacksAFile) {
  table_.Write(Counted(0, 3));
  const Texts removed = LiveFiles();
  table_.Write(Counted(3, 3), kOverwrite);
  EditCommit(1, "add", [](Json& add) { add["path"] = "misspelt.parquet"; });
  table_ = Open();
  const VacuumResult result = VacuumAll();
  EXPECT_EQ(result.files, removed);
  EXPECT_THAT(result.notices, ElementsAre(HasSubstr("misspelt.parquet is missing")));
}

TEST_F(Containment, VacuumEntersThePartitionsOfAColumnWithAHiddenName) {
  table_.Write(RowsOf("id BIGINT, `.p` INT", "[[1, 1]]"), {.partition_by = Texts{".p"}});
  const Texts removed = DataFilesOnDisk();
  table_.Delete({"id = 1"});
  WriteText(path_ + "/.other=1/kept.parquet", "hidden");
  EXPECT_EQ(VacuumAll().files, removed);
}

TEST_F(Containment, NoPartitionValueOrColumnNameLeadsOutside) {
  const Texts names = {"..",        ".",          "../table2",
                       "/tmp",      "a/../../..", "..\\..",
                       "%2E%2E%2F", "_delta_log", std::string(300, '.') + "/..",
                       "a\n/../.."};
  Json rows = Json::array();
  for (const std::string& name : names) rows.push_back({1, name});
  rows.push_back({1, std::string("a\0/../..", 8)});
  for (const std::string& column : names) {
    SCOPED_TRACE(column);
    table_.Write(Rows({arrow::field("id", arrow::int64()), arrow::field(column, arrow::utf8())},
                      rows.dump()),
                 {.mode = WriteMode::kOverwrite,
                  .schema_mode = SchemaMode::kOverwrite,
                  .partition_by = Texts{column}});
    table_.GenerateManifests();
    EXPECT_THAT(ColumnTexts(Open().Latest().Scan(), column), testing::IsSupersetOf(names));
    for (const std::string& file : LiveFiles())
      EXPECT_EQ(fs::canonical(fs::path(path_) / file).parent_path().parent_path(),
                fs::canonical(path_));
  }
}

}  // namespace
}  // namespace fluvial
