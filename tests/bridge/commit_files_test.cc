#include "bridge/log_access.h"
#include "fluvial/files.h"
#include "ops/ops_fixture.h"

namespace fluvial::bridge {
namespace {

class ForeignFiles : public OpsTest {
 protected:
  FileChange Put(const std::string& name, Stream rows) const {
    std::filesystem::create_directories(path_);
    WriteFile(std::move(rows), path_ + "/" + name);
    return {.path = name, .size_bytes = std::filesystem::file_size(path_ + "/" + name)};
  }
  FileChange Put(const std::string& name, const Ids& ids, const char* p) const {
    FileChange file = Put(name, IdRows(ids));
    file.partition_values = {{"p", p}};
    return file;
  }
  CommitResult Commit(std::vector<FileChange> files, WriteMode mode = WriteMode::kAppend,
                      std::optional<std::string> where = std::nullopt) const {
    return CommitFiles(table_, {std::move(files), mode, std::move(where)}, {});
  }
};

TEST_F(ForeignFiles, MakeATableAndAreAppendedOverwrittenAndRemoved) {
  FileCommit create{{Put("a b%20.parquet", {1, 2}, "01")},
                    WriteMode::kErrorIfExists,
                    {},
                    {.partition_by = {"p"},
                     .properties = {{kFeed, "true"}},
                     .name = "t",
                     .schema_json = R"({"type": "struct", "fields": [{"name": "id", "type": "long"},
                                        {"name": "p", "type": "integer"}]})"}};
  EXPECT_EQ(CommitFiles(table_, create, {}).metrics.at("numOutputRows"), 2);
  EXPECT_EQ(Actions(0, "add")[0]["path"], "a%20b%2520.parquet");
  EXPECT_THAT([&] { CommitFiles(table_, create, {}); }, Fails(kTableExists));
  create.mode = WriteMode::kIgnore;
  EXPECT_FALSE(CommitFiles(table_, create, {}).committed);

  Commit({Put("b.parquet", {3}, "2")});
  const FileChange c = Put("c.parquet", {4}, "2");
  EXPECT_THAT([&] { Commit({c}, WriteMode::kOverwrite, "p = 1"); }, Fails(kConstraintViolated));
  EXPECT_THAT([&] { Commit({c}, WriteMode::kOverwrite, "id = 4"); }, Fails(kInvalidArgument));
  Commit({c}, WriteMode::kOverwrite, "p = 2");
  EXPECT_THAT(Read(), ElementsAre("1|1", "2|1", "4|2"));
  EXPECT_THAT(Feed(2), ElementsAre("3|2|delete|2", "4|2|insert|2"));
  EXPECT_THAT([&] { Commit({c}, WriteMode::kOverwrite); },
              Fails(kUnsupportedFeature, "changeDataFeed"));
  Commit({{.is_removal = true, .path = "a b%20.parquet"}});
  EXPECT_THAT(Read(), ElementsAre("4|2"));
  EXPECT_THAT(table_.Verify().problems, IsEmpty());
}

TEST_F(ForeignFiles, ABadOneIsRefusedAndStays) {
  table_.Create({.columns = {{"id", "BIGINT", false}, {"p", "INT"}}, .partition_by = {"p"}});
  const FileChange good = Put("a.parquet", {1, 2}, "1");
  const auto with = [&](auto field, auto value) {
    FileChange file = good;
    file.*field = std::move(value);
    return [this, file] { Commit({file}); };
  };
  for (const char* path :
       {"", "../table/a.parquet", "/etc/passwd", "./a.parquet", "s3://b/a.parquet", "_delta_log/x"})
    EXPECT_THAT(with(&FileChange::path, path), Fails(kInvalidArgument, "no place")) << path;
  std::filesystem::create_symlink("a.parquet", path_ + "/link.parquet");
  std::filesystem::create_directory_symlink(".", path_ + "/loop");
  for (const char* path : {"b.parquet", "link.parquet", "loop/a.parquet"})
    EXPECT_THAT(with(&FileChange::path, path), Fails(kFileNotFound)) << path;
  EXPECT_THAT(with(&FileChange::size_bytes, 1), Fails(kInvalidArgument, "bytes"));
  using Values = decltype(FileChange::partition_values);
  EXPECT_THAT(with(&FileChange::partition_values, Values{{"p", "x"}}), Fails(kInvalidValue));
  for (const Values& values : {Values(), Values{{"p", "1"}, {"q", "1"}}})
    EXPECT_THAT(with(&FileChange::partition_values, values), Fails(kSchemaMismatch));
  for (const char* json : {"{", "[]", R"({"numRecords": 3})", R"({"minValues": {"id": 2}})",
                           R"({"maxValues": {"id": 1}})", R"({"nullCount": {"id": 2}})"})
    EXPECT_THAT(with(&FileChange::statistics_json, json), Fails(kInvalidArgument, "statistics"))
        << json;

  const auto holding = [&](const char* columns, const char* json) {
    FileChange file = Put("bad.parquet", RowsOf(columns, json));
    file.partition_values = good.partition_values;
    return [this, file] { Commit({file}); };
  };
  EXPECT_THAT(holding("id STRING", R"([["1"]])"), Fails(kSchemaMismatch, "'id'"));
  EXPECT_THAT(holding("id BIGINT, x INT", "[[1, 1]]"), Fails(kSchemaMismatch, "'x'"));
  EXPECT_THAT(holding("id BIGINT", "[[null]]"), Fails(kConstraintViolated));
  WriteText(path_ + "/text.parquet", std::string(good.size_bytes.value_or(0), 'x'));
  EXPECT_THAT(with(&FileChange::path, "text.parquet"), Fails(kInvalidInput, "text.parquet"));
  EXPECT_THAT(with(&FileChange::path, "text.parquet"),
              testing::Not(Fails(kInvalidInput, "backup")));
  EXPECT_THAT(with(&FileChange::is_removal, true), Fails(kInvalidArgument, "not one of"));
  EXPECT_THAT([&] { Commit({good, good}); }, Fails(kInvalidArgument, "twice"));
  EXPECT_EQ(table_.Latest().version(), 0);

  with(&FileChange::statistics_json, R"({"minValues": {"id": 1}, "maxValues": {"id": 5}})")();
  EXPECT_THAT([&] { Commit({good}); }, Fails(kInvalidArgument, "already"));
  EXPECT_EQ(CountLoggedRows(table_.Latest()), 2);
  EXPECT_EQ(FilesOpenedBy("id > 5"), 0);
}

TEST_F(ForeignFiles, ColumnsMustBeSpelledAsTheTablesAtEveryDepth) {
  table_.Create({.columns = {{"id", "BIGINT"}, {"l", "ARRAY<STRUCT<a: INT>>"}, {"v", "VARIANT"}}});
  const auto holding = [&](const char* columns, const char* json) {
    return [this, file = Put("a.parquet", RowsOf(columns, json))] { Commit({file}); };
  };
  EXPECT_THAT(holding("ID BIGINT", "[[1]]"), Fails(kSchemaMismatch, "'id' as 'ID'"));
  EXPECT_THAT(holding("l ARRAY<STRUCT<A: INT>>", "[[[[1]]]]"),
              Fails(kSchemaMismatch, "'a' as 'A'"));
  EXPECT_THAT(holding("v BIGINT", "[[1]]"), Fails(kSchemaMismatch, "'v'"));
  holding("id BIGINT, l ARRAY<STRUCT<a: INT>>", "[[1, [[2]]]]")();
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(ForeignFiles, OnlyTheFootersStatisticsAreLogged) {
  table_.Create({.columns = {{"id", "BIGINT"}, {"s", "STRING"}, {"x", "DOUBLE"}}});
  FileChange file = Put("a.parquet", RowsOf("id BIGINT, s STRING, x DOUBLE", R"([[1, "zz", 9]])"));
  file.statistics_json =
      R"({"minValues": {"id": "x"}, "maxValues": {"s": "b", "x": 2}, "nullCount": 3})";
  Commit({file});
  EXPECT_EQ(Actions(1, "add")[0]["stats"],
            R"({"numRecords":1,"minValues":{"id":1,"s":"zz"},"maxValues":{"id":1,"s":"zz"},)"
            R"("nullCount":{"id":0,"s":0,"x":0}})");
  EXPECT_EQ(ReadIds("s = 'zz' AND x = 9"), Ids{1});
}

TEST_F(ForeignFiles, AFooterWithoutStatisticsVouchesForNothing) {
  table_.Write(IdRows({1, 7}, "b"), {}, {.parquet = {.all_columns = {.statistics = "NONE"}}});
  FileChange file{.path = DataFilesOnDisk().at(0),
                  .partition_values = {{"p", "c"}},
                  .statistics_json = R"({"maxValues": {"id": 2}, "nullCount": {"id": 2}})"};
  std::filesystem::remove_all(path_ + "/_delta_log");
  const Table table = Open();
  table.Create({.columns = {{"id", "BIGINT"}, {"p", "STRING"}}, .partition_by = {"p"}});
  EXPECT_THAT([&] { CommitFiles(table, {{file}}, {}); }, Fails(kInvalidInput, "other values"));
  file.partition_values["p"] = "b";
  CommitFiles(table, {{file}}, {});
  EXPECT_EQ(ReadIds("id = 7"), Ids{7});
}

TEST_F(ForeignFiles, AStoredPartitionColumnMustHaveOnlyThePartitionsValue) {
  table_.Create({.columns = {{"id", "BIGINT"}, {"p", "STRING"}}, .partition_by = {"p"}});
  const auto holding = [&](const char* name, const char* json, const char* p) {
    FileChange file = Put(name, RowsOf("id BIGINT, p STRING", json));
    file.partition_values = {{"p", p}};
    return [this, file] { Commit({file}); };
  };
  for (const char* json :
       {R"([[1, "b"], [2, "c"]])", R"([[1, "b"], [2, null]])", R"([[1, "c"]])"}) {
    for (const char* p : {"b", ""})
      EXPECT_THAT(holding("a.parquet", json, p), Fails(kInvalidInput, "other values")) << json << p;
  }
  holding("a.parquet", R"([[1, "b"]])", "b")();
  holding("b.parquet", R"([[2, ""], [3, null]])", "")();
  EXPECT_THAT(Read(), ElementsAre("1|b", "2|null", "3|null"));
}

TEST_F(ForeignFiles, ANewSchemasRulesAreChecked) {
  const auto define = [&](std::string_view metadata) {
    const std::string json = std::format(
        R"({{"type": "struct", "fields": [{{"name": "z", "type": "long", "metadata": {{{}}}}}]}})",
        metadata);
    CommitFiles(table_, {.mode = WriteMode::kOverwrite, .table = {.schema_json = json}}, {});
  };
  for (const char* metadata :
       {R"("delta.generationExpression": "nonsense((")", R"("delta.invariants": "x")",
        R"("delta.identity.start": "x")", R"("CURRENT_DEFAULT": "((")"})
    EXPECT_THAT([&] { define(metadata); }, Fails(kInvalidSchema, "'z'")) << metadata;
  EXPECT_FALSE(table_.Exists());

  table_.Create({.columns = {{"id", "BIGINT"}}, .constraints = {{"positive", "id > 0"}}});
  EXPECT_THAT([&] { define(""); }, Fails(kSchemaMismatch, "'positive'"));
  table_.Write(IdRows({1}));
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(ForeignFiles, AnotherSchemaComesOnlyWithAWholeOverwrite) {
  table_.Write(IdRows({1}));
  FileCommit commit{.files = {Put("a.parquet", RowsOf("v STRING", R"([["x"]])"))},
                    .table = {.columns = {{"v", "STRING"}}}};
  EXPECT_THAT([&] { CommitFiles(table_, commit, {}); }, Fails(kSchemaMismatch));
  commit.mode = WriteMode::kOverwrite;
  CommitFiles(table_, commit, {});
  CommitFiles(table_, commit, {});
  EXPECT_THAT(Actions(2, "remove"), IsEmpty());
  EXPECT_THAT(Read(), ElementsAre("x"));
  EXPECT_THAT([&] { CommitFiles(table_, commit, On(table_.AtVersion(0))); },
              Fails(kMetadataChanged));
  EXPECT_THAT(Read(), ElementsAre("x"));
}

TEST_F(ForeignFiles, AStaleWriterAddsNoFileThatALaterCommitNamed) {
  table_.Write(IdRows({0}), {.properties = {{kVectors, "true"}}});
  TransactionOptions stale = On(table_.Latest());
  const FileCommit commit{.files = {Put("x y.parquet", IdRows({1, 2, 3}))}};
  CommitFiles(table_, commit, stale);
  const auto again = [&] { CommitFiles(table_, commit, stale); };
  EXPECT_THAT(again, Fails(kConcurrentAppend, "x y.parquet"));
  table_.Delete({"id = 2"});
  table_.Optimize();
  stale.isolation = Isolation::kWriteSerializable;
  EXPECT_THAT(again, Fails(kConcurrentAppend));
  CommitFiles(table_, {.files = {Put("other.parquet", IdRows({4}))}}, stale);
  EXPECT_EQ(ReadIds(), (Ids{0, 1, 3, 4}));
}

TEST_F(ForeignFiles, RacingWritersAddAFileOnceAlsoToANewTable) {
  for (const std::int64_t id : {1, 2}) {
    const FileCommit rival{.files = {Put(std::format("{}.parquet", id), IdRows({id}))},
                           .table = {.columns = {{"id", "BIGINT"}}}};
    FileCommit ours = rival;
    bool has_raced = false;
    ours.table.control.on_progress = [&](const Progress& progress) {
      if (progress.activity == "committing" && !std::exchange(has_raced, true))
        CommitFiles(Open(), rival, {});
    };
    EXPECT_THAT([&] { CommitFiles(table_, ours, {}); }, Fails(kConcurrentAppend));
  }
  EXPECT_EQ(ReadIds(), (Ids{1, 2}));
}

TEST_F(ForeignFiles, RowsMayBeMovedButNotRemovedFromAnAppendOnlyTable) {
  table_.Write(IdRows({1, 2, 3}), {.properties = {{kVectors, "true"}}});
  table_.Delete({"id = 1"});
  Set("delta.appendOnly");
  const FileChange removal{.is_removal = true, .path = LiveFiles()[0], .data_change = false};
  FileChange moved = Put("moved.parquet", IdRows({2, 3}));
  moved.data_change = false;
  EXPECT_THAT([&] { Commit({removal}); }, Fails(kAppendOnly));
  EXPECT_THAT([&] { Commit({moved}, WriteMode::kOverwrite); }, Fails(kAppendOnly));
  Commit({removal, moved});
  EXPECT_EQ(Actions(3, "remove")[0]["deletionVector"]["cardinality"], 1);
  EXPECT_EQ(Actions(3, "add")[0]["dataChange"], false);

  FileChange fresh = Put("fresh.parquet", IdRows({4}));
  fresh.data_change = false;
  EXPECT_THAT(Commit({fresh}).notices, ElementsAre(HasSubstr("change of data")));
  EXPECT_EQ(Actions(4, "add")[0]["dataChange"], true);
  EXPECT_EQ(ReadIds(), (Ids{2, 3, 4}));
}

TEST_F(ForeignFiles, ATableWithRulesForItsRowsIsRefusedByName) {
  const ColumnDefinition id{"id", "BIGINT"};
  const std::vector<std::pair<CreateOptions, std::string>> tables = {
      {{.columns = {id}, .constraints = {{"small", "id < 9"}}}, "constraint 'small'"},
      {{.columns = {id}, .properties = {{kMapping, "name"}}}, "columnMapping"},
      {{.columns = {id, {.name = "g", .type = "BIGINT", .generated_as = "id"}}},
       "generated column 'g'"},
      {{.columns = {{.name = "id", .type = "BIGINT", .identity = Identity()}}}, "identity column"}};
  for (const auto& [options, name] : tables) {
    std::filesystem::remove_all(path_);
    table_.Create(options);
    EXPECT_THAT([&] { Commit({Put("a.parquet", IdRows({1}))}); }, Fails(kUnsupportedFeature, name));
  }
}

}  // namespace
}  // namespace fluvial::bridge
