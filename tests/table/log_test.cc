#include <filesystem>

#include "log/table_log.h"
#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;
using testing::ElementsAre;
using testing::HasSubstr;
namespace fs = std::filesystem;

class Log : public TableTest {
 protected:
  /// Each version appends its own number.
  void AppendUpTo(Version last) {
    for (Version version = table_.Exists() ? table_.Latest().version() + 1 : 0; version <= last;
         ++version) {
      table_.Write(IdRows({version}));
    }
  }

  void RemoveCommitsUpTo(Version last) const {
    for (Version version = 0; version <= last; ++version) {
      fs::remove(LogFile(version));
      fs::remove(LogFile(version, ".crc"));
    }
  }

  Texts LogFilesOpened() const {
    Texts names;
    for (const Request& request : store_->TakeRequests()) {
      if (request.Is("open")) names.push_back(fs::path(request.location).filename());
    }
    return names;
  }

  StatePtr State() const { return TableLog(Context()).Latest(); }

  Texts Tombstones() const {
    Texts paths;
    for (const StatePtr state = State();
         const FileSet::Segment& segment : state->files.segments()) {
      const FileMask removed = segment.Current(FileActionKind::kRemove);
      for (std::int64_t row = 0; row < std::ssize(removed); ++row) {
        if (removed[row] != 0) paths.emplace_back(segment.files->path(row));
      }
    }
    return paths;
  }

  std::string pointer_ = path_ + "/_delta_log/_last_checkpoint";
};

TEST_F(Log, OpeningReadsTheNewestCheckpointAndOnlyWhatFollows) {
  AppendUpTo(21);
  EXPECT_TRUE(fs::exists(LogFile(10, ".checkpoint.parquet")));
  EXPECT_EQ(Json::parse(ReadText(pointer_))["version"], 20);
  store_->TakeRequests();
  store_->before = FailRequests("list", "/00000000000000000000");
  Open({.threads = 1}).Latest();
  EXPECT_THAT(LogFilesOpened(),
              ElementsAre("_last_checkpoint", "00000000000000000020.checkpoint.parquet",
                          "00000000000000000021.json", "00000000000000000021.crc"));
}

TEST_F(Log, AnOpenTableReadsOnlyNewerCommits) {
  AppendUpTo(3);
  const Snapshot before = table_.Latest();
  Table(path_).Write(IdRows({4}), kOverwrite);
  store_->TakeRequests();
  const Snapshot after = table_.Latest();
  EXPECT_THAT(LogFilesOpened(),
              ElementsAre("00000000000000000004.json", "00000000000000000004.crc"));
  EXPECT_EQ(SortedIds(after.Scan()), Ids{4});
  EXPECT_EQ(SortedIds(before.Scan()), (Ids{0, 1, 2, 3}));
}

TEST_F(Log, TheCheckpointIntervalIsAProperty) {
  table_.Write(IdRows({0}), {.properties = {{"delta.checkpointInterval", "3"}}});
  AppendUpTo(10);
  EXPECT_EQ(Json::parse(ReadText(pointer_))["version"], 9);
  EXPECT_FALSE(fs::exists(LogFile(10, ".checkpoint.parquet")));
}

TEST_F(Log, ACheckpointKeepsTransactionsDomainsTagsAndFreshTombstones) {
  table_.Write(IdRows({0}), {.properties = {{"delta.feature.domainMetadata", "supported"}}},
               {.app_version = AppVersion{"job", 4}});
  EditCommit(0, "add", [](Json& add) {
    add["tags"] = {{"origin", "elsewhere"}, {"empty", nullptr}};
    add["futureField"] = {1, 2};
  });
  const auto domain = [](const char* name, bool removed) {
    return Json{
        {"domainMetadata", {{"domain", name}, {"configuration", "{}"}, {"removed", removed}}}};
  };
  const auto remove = [](const char* path, std::int64_t millis) {
    return Json{{"remove", {{"path", path}, {"deletionTimestamp", millis}, {"dataChange", true}}}};
  };
  CommitLines(1, {domain("d1", false), domain("d2", false), {{"futureAction", {{"x", 1}}}}});
  CommitLines(
      2, {domain("d2", true), remove("fresh", environment_->NowMillis()), remove("expired", 1000)});
  Open().Checkpoint();
  RemoveCommitsUpTo(2);

  const StatePtr state = State();
  EXPECT_EQ(state->app_transactions.at("job").version, 4);
  EXPECT_THAT(state->domains, ElementsAre(testing::Key("d1")));
  EXPECT_EQ(Tombstones(), Texts{"fresh"});
  std::vector<std::optional<NullableStringMap>> tags;
  state->files.ForEachLive({}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
    tags.push_back(files->Action(row).tags);
  });
  EXPECT_THAT(tags,
              ElementsAre(NullableStringMap{{"origin", "elsewhere"}, {"empty", std::nullopt}}));
  EXPECT_EQ(Open().Write(IdRows({3})).version, 3);
  EXPECT_EQ(ReadIds(), (Ids{0, 3}));
}

TEST_F(Log, StatisticsSurviveACheckpointThatHasThemOnlyAsStructs) {
  table_.Write(IdRows({1, 2}, "a"), {.partition_by = Texts{"p"},
                                     .properties = {{"delta.checkpoint.writeStatsAsJson", "false"},
                                                    {"delta.checkpoint.writeStatsAsStruct", "true"},
                                                    {"delta.columnMapping.mode", "name"}}});
  table_.Write(IdRows({8, 9}, "a"));
  table_.Checkpoint();
  RemoveCommitsUpTo(1);
  EXPECT_EQ(ColumnTexts(Open().Latest().Files(), "max"),
            (Texts{"{id:int64 = 2}", "{id:int64 = 9}"}));
  EXPECT_EQ(FilesOpenedBy("id = 8"), 1);
}

TEST_F(Log, ATableWithV2CheckpointsGetsOne) {
  table_.Write(IdRows({1}), {.properties = {{"delta.checkpointPolicy", "v2"}}});
  table_.Checkpoint();
  fs::rename(LogFile(0, ".checkpoint.parquet"), LogFile(1, ".checkpoint.parquet"));
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kCorruptLog, "checkpoint of another version"));
}

TEST_F(Log, AV2CheckpointKeepsItsFilesInASidecar) {
  table_.Write(IdRows({1}), {.properties = {{"delta.checkpointPolicy", "v2"}}});
  table_.Checkpoint();
  RemoveCommitsUpTo(0);
  EXPECT_EQ(ReadIds(), Ids{1});
  EXPECT_EQ(fs::remove_all(path_ + "/_delta_log/_sidecars"), 2);
  EXPECT_THAT([&] { ReadIds(); }, testing::ThrowsMessage<Error>(testing::HasSubstr("_sidecars")));
}

TEST_F(Log, ManyFilesGoThroughACheckpointOfSeveralRowGroups) {
  constexpr int kFiles = 70'000;
  AppendUpTo(0);
  std::string lines;
  for (int i = 0; i < kFiles; ++i)
    lines += std::format(R"({{"add":{{"path":"{:060}","size":2,"partitionValues":{{}}}}}})"
                         "\n",
                         i);
  WriteText(LogFile(1), lines);
  CommitLines(2, {{{"remove", {{"path", std::format("{:060}", 69'999)}}}}});
  const Texts paths = ColumnTexts(Open().Latest().Files(), "path");
  EXPECT_EQ(paths.size(), kFiles);
  Open().Checkpoint();
  RemoveCommitsUpTo(2);
  EXPECT_TRUE(ColumnTexts(Open().Latest().Files(), "path") == paths);
}

TEST_F(Log, AnIncompleteCheckpointIsIgnored) {
  AppendUpTo(12);
  for (const char* part : {"0000000001", "0000000003"}) {
    fs::copy(LogFile(10, ".checkpoint.parquet"),
             LogFile(12, std::format(".checkpoint.{}.0000000003.parquet", part)));
  }
  WriteText(pointer_, R"({"version":12,"size":13,"parts":3})");
  EXPECT_EQ(ReadIds().size(), 13);
}

TEST_F(Log, ADamagedCheckpointIsPassedOverWithANotice) {
  AppendUpTo(21);
  fs::resize_file(LogFile(20, ".checkpoint.parquet"), 100);
  EXPECT_EQ(ReadIds().size(), 22);
  EXPECT_THAT(Open().Latest().notices(), ElementsAre(HasSubstr("20.checkpoint.parquet")));
  RemoveCommitsUpTo(19);
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kCorruptLog, "20.checkpoint.parquet"));
}

TEST_F(Log, ThePointerIsAHintAndOnlyWholeNamesCount) {
  AppendUpTo(21);
  fs::copy(LogFile(20, ".checkpoint.parquet"),
           LogFile(20, ".checkpoint.0000000001.0000000001.parquet"));
  for (const std::string& stray :
       {path_ + "/_delta_log/_tmp_7.json.tmp", LogFile(22, ".json.tmp"), LogFile(22, "0.json"),
        path_ + "/_delta_log/22.json",
        path_ + "/_delta_log/_staged_commits/00000000000000000022.json"}) {
    WriteText(stray, "not a commit");
  }
  for (const char* pointer : {R"({"version":10})", R"({"version":15})", R"({"version":99})",
                              R"({"version":"x"})", "{", ""}) {
    WriteText(pointer_, pointer);
    EXPECT_EQ(ReadIds().size(), 22) << pointer;
  }
  EXPECT_EQ(Collect(Open().History())->num_rows(), 22);
}

TEST_F(Log, ACommitThatAListingMissesIsStillFound) {
  AppendUpTo(3);
  for (const Version hidden : {0, 2, 3}) {
    store_->hidden_from_listing = CommitName(hidden);
    EXPECT_EQ(ReadIds(), (Ids{0, 1, 2, 3}));
  }
}

TEST_F(Log, AMissingCommitIsNamedAndEarlierVersionsStillOpen) {
  AppendUpTo(3);
  fs::remove(LogFile(2));
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kCorruptLog, "00000000000000000002.json"));
  EXPECT_THAT([&] { Open().Write(IdRows({9})); }, Fails(kCorruptLog));
  EXPECT_EQ(SortedIds(Open().AtVersion(1).Scan()), (Ids{0, 1}));
  EXPECT_EQ(ColumnTexts(Open().History(), "version"), (Texts{"3", "1", "0"}));
}

TEST_F(Log, ALostLastCommitIsNoticedByItsChecksum) {
  AppendUpTo(1);
  fs::remove(LogFile(1));
  EXPECT_THAT([&] { table_.Latest(); }, Fails(kCorruptLog, "00000000000000000001.json"));
}

TEST_F(Log, AGarbledCommitIsNamedWithItsLine) {
  AppendUpTo(1);
  const std::string whole = ReadText(LogFile(1));
  WriteText(LogFile(1), whole.substr(0, whole.size() - 10));
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kCorruptLog, "00000000000000000001.json", "line 2"));
  WriteText(LogFile(1), "");
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kCorruptLog, "empty"));
}

TEST_F(Log, TheChecksumCatchesAnotherWritersCommitCutAtALineEnd) {
  AppendUpTo(2);
  EditCommit(1, "add", [](Json&) {});
  const std::string whole = ReadText(LogFile(1));
  WriteText(LogFile(1), whole.substr(0, whole.find('\n') + 1));
  EXPECT_THAT([&] { Open().Latest(); },
              Fails(kChecksumMismatch, "2.crc", "numFiles is 3 there and 2"));
}

TEST_F(Log, TheChecksumCatchesAnEditedSchema) {
  AppendUpTo(1);
  EditCommit(0, "metaData", [](Json& metadata) {
    metadata["schemaString"] = R"({"type":"struct","fields":[{"name":"other","type":"long"}]})";
  });
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kChecksumMismatch, "metadata"));
}

TEST_F(Log, AChecksumThatListsMoreFilesIsOverruledOnlyIfTheyDoNotExist) {
  AppendUpTo(0);
  Json checksum = Json::parse(ReadText(LogFile(0, ".crc")));
  checksum["numFiles"] = 2;
  checksum["allFiles"] = {Actions(0, "add")[0], {{"path", "other.parquet"}}};
  WriteText(LogFile(0, ".crc"), checksum.dump());
  EXPECT_THAT(Open().Latest().notices(), ElementsAre(HasSubstr("does not match its checksum")));
  WriteText(path_ + "/other.parquet", "");
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kChecksumMismatch));
}

TEST_F(Log, AChecksumThatAPowerCutEmptiedSaysNothing) {
  AppendUpTo(1);
  WriteText(LogFile(1, ".crc"), "");
  EXPECT_EQ(ReadIds(), (Ids{0, 1}));
}

TEST_F(Log, ACompactionStandsInForLostCommitsUnlessItContradictsItself) {
  AppendUpTo(1);
  table_.Write(IdRows({2}), ReplaceWhere("id >= 1"));
  AppendUpTo(3);
  const auto line = [&](Version version, const char* kind) {
    return Json{{kind, Actions(version, kind)[0]}}.dump() + "\n";
  };
  const std::string reconciled = line(2, "remove") + line(2, "add");
  const std::string reviving = reconciled + line(1, "add");
  const std::string compaction = LogFile(1, ".00000000000000000002.compacted.json");
  WriteText(compaction, reviving);
  EXPECT_EQ(ReadIds(), (Ids{0, 2, 3}));

  fs::remove(LogFile(2));
  EXPECT_THAT([&] { Open().Latest(); }, Fails(kCorruptLog, "compacted.json"));
  WriteText(compaction, reconciled);
  EXPECT_EQ(ReadIds(), (Ids{0, 2, 3}));
}

TEST_F(Log, ARemoveFindsItsFileUnderAnotherSpelling) {
  table_.Write(IdRows({1}, "a b:c"), kByP);
  std::string path = Actions(0, "add")[0]["path"];
  CommitLines(1, {{{"remove", {{"path", path.replace(0, 2, "p%3d")}}}}});
  EXPECT_EQ(ReadIds(), Ids{});
}

TEST_F(Log, LinesMayHaveWindowsEndsBlanksAndHugeNumbers) {
  AppendUpTo(0);
  WriteText(LogFile(1),
            "\r\n"
            R"({"commitInfo":{"n":123456789012345678901234567890,"operation":7}})"
            "\r\n" +
                Json{{"add", nullptr}, {"remove", Actions(0, "add")[0]}}.dump());
  EXPECT_EQ(ReadIds(), Ids{});
  EXPECT_EQ(ColumnTexts(Open().History(), "operation"), (Texts{"7", "WRITE"}));
}

TEST_F(Log, AFolderWithoutALogIsNoTable) {
  EXPECT_FALSE(table_.Exists());
  EXPECT_THAT([&] { table_.Latest(); }, Fails(kTableNotFound, path_));
  EXPECT_THAT([&] { table_.History(); }, Fails(kTableNotFound));
  EXPECT_THAT([&] { table_.AtVersion(0); }, Fails(kTableNotFound));
  EXPECT_FALSE(fs::exists(path_));
}

class TimeTravel : public Log {
 protected:
  void SetFileTime(Version version, std::int64_t millis) const {
    fs::last_write_time(LogFile(version), std::chrono::file_clock::from_sys(
                                              Timestamp(std::chrono::milliseconds(millis))));
  }

  Version At(std::int64_t millis) const {
    return Open().AtTimestamp(Timestamp(std::chrono::milliseconds(millis))).version();
  }
};

TEST_F(TimeTravel, EveryVersionOpensAndOthersAreRefusedWithTheRange) {
  AppendUpTo(12);
  for (Version version = 0; version <= 12; ++version)
    EXPECT_EQ(SortedIds(table_.AtVersion(version).Scan()).size(), version + 1);
  EXPECT_THAT([&] { table_.AtVersion(13); }, Fails(kVersionNotFound, "from 0 to 12"));
  EXPECT_THAT([&] { table_.AtVersion(-1); }, Fails(kVersionNotFound));
  RemoveCommitsUpTo(7);
  EXPECT_THAT([&] { table_.AtVersion(9); },
              Fails(kVersionNotFound, "no longer reaches", "from 10 to 12"));
}

TEST_F(TimeTravel, GoesByFileTimesMadeToRise) {
  AppendUpTo(3);
  for (Version version = 0; const std::int64_t millis : {1000, 3000, 2000, 5000})
    SetFileTime(version++, millis);
  EXPECT_EQ((Ids{At(1000), At(2999), At(3000), At(3001), At(4999), At(5000), At(9000)}),
            (Ids{0, 0, 1, 2, 2, 3, 3}));
  EXPECT_EQ(ColumnTexts(table_.History(), "timestamp")[1], "1970-01-01 00:00:03.001000Z");
  EXPECT_THAT([&] { At(999); }, Fails(kVersionNotFound, "1970-01-01T00:00:01.000Z"));
  EXPECT_THAT([&] { At(environment_->NowMillis() + 60'000); }, Fails(kVersionNotFound, "future"));
}

TEST_F(TimeTravel, InCommitTimestampsRiseThoughTheClockFallsAndOutliveACopy) {
  AppendUpTo(0);
  table_.Write(IdRows({1}), {.properties = {{"delta.enableInCommitTimestamps", "true"}}});
  table_.Checkpoint();
  environment_->shift_millis = -60'000;
  Open().Write(IdRows({2}));
  environment_->shift_millis = 60'000;
  const std::int64_t enabled = Actions(1, "commitInfo")[0]["inCommitTimestamp"];
  EXPECT_EQ(Actions(2, "commitInfo")[0]["inCommitTimestamp"], enabled + 1);
  EXPECT_EQ(table_.Latest().properties().at("delta.inCommitTimestampEnablementVersion"), "1");
  EXPECT_EQ(table_.Latest().properties().at("delta.inCommitTimestampEnablementTimestamp"),
            std::to_string(enabled));

  for (const Version version : {0, 1, 2}) SetFileTime(version, 1000);
  EXPECT_EQ((Ids{At(5000), At(enabled - 1), At(enabled), At(enabled + 1)}), (Ids{0, 0, 1, 2}));
}

}  // namespace
}  // namespace fluvial
