#include "stream_fixture.h"

namespace fluvial {
namespace {

using FollowingSchemas = StreamTest;

TEST_F(FollowingSchemas, AnAddedColumnStopsARunningStreamAndAResumedOneHasIt) {
  table_.Write(IdRows({0}));
  StreamSource source = Follow({.from_latest = true});
  const std::string start = source.offset();
  table_.Alter(alter::ChangeColumn{.column = "id", .nullable = false, .comment = "harmless"});
  table_.Write(IdRows({1}));
  table_.Write(IdRows({2}, "x"), {.schema_mode = SchemaMode::kMerge});
  EXPECT_THAT(NextRows(source), ElementsAre("1"));
  EXPECT_THAT([&] { source.Next(); }, Fails(kSchemaChanged, "added", "'p'"));
  EXPECT_THAT(AllRows(Follow({.offset = source.offset()})), ElementsAre("2|x"));
  EXPECT_THAT(AllRows(Follow({.offset = start})), ElementsAre("1|null", "2|x"));
}

TEST_F(FollowingSchemas, AddedFieldsAndWiderTypesAreLikeAddedColumns) {
  table_.Write(RowsOf("n INT, s STRUCT<a: INT>", "[[1, [2]]]"),
               {.properties = {{"delta.enableTypeWidening", "true"}}});
  StreamSource source = Follow({.from_latest = true});
  table_.Alter(alter::AddColumns{{{.definition = {"b", "INT"}, .parent = "s"}}});
  EXPECT_THAT([&] { source.Next(); }, Fails(kSchemaChanged, "'s.b'"));
  source = Follow({.offset = source.offset()});
  table_.Alter(alter::ChangeColumn{.column = "n", .type = "BIGINT"});
  EXPECT_THAT(NextRows(source), IsEmpty());
  EXPECT_THAT([&] { source.Next(); }, Fails(kSchemaChanged, "widened", "'n'"));
  EXPECT_THAT(AllRows(Follow({.from_version = 0})), ElementsAre("1|{2, null}"));
}

TEST_F(FollowingSchemas, ADroppedColumnIsDeliveredUpToItsEndAndPassedOnlyIfAllowed) {
  table_.Write(IdRows({1}, "x"), {.properties = {{kMapping, "name"}}});
  table_.Alter(alter::DropColumns{{"p"}});
  table_.Alter(alter::AddColumns{{{.definition = {"p", "STRING"}}}});
  table_.Write(IdRows({2}, "y"));
  StreamSource source = Follow({.from_version = 0});
  EXPECT_THAT(NextRows(source), ElementsAre("1|x"));
  EXPECT_THAT([&] { source.Next(); }, Fails(kSchemaChanged, "dropped", "'p'"));
  EXPECT_THAT([&] { Follow({.offset = source.offset()}).Next(); }, Fails(kSchemaChanged));
  EXPECT_THAT(AllRows(Follow({.offset = source.offset(), .allow_schema_changes = true})),
              ElementsAre("2|y"));
  EXPECT_THAT(AllRows(Follow({.from_version = 0, .allow_schema_changes = true})),
              ElementsAre("1|null", "2|y"));

  StreamSource running = Follow({.from_latest = true, .allow_schema_changes = true});
  table_.Alter(alter::RenameColumn{"p", "q"});
  EXPECT_THAT([&] { running.Next(); }, Fails(kSchemaChanged, "renamed"));
}

TEST_F(FollowingSchemas, AReplacedSchemaOrPartitioningStopsEvenAStreamThatSkipsChanges) {
  table_.Write(IdRows({1}, "x"));
  table_.Write(IdRows({2}, "y"), {WriteMode::kOverwrite, SchemaMode::kOverwrite, Texts{"p"}});
  table_.Write(IdRows({3}, "z"));
  StreamSource source = Follow({.from_version = 0, .skip_change_commits = true});
  EXPECT_THAT(NextRows(source), ElementsAre("1|x"));
  EXPECT_THAT([&] { source.Next(); }, Fails(kSchemaChanged, "partitioning"));
  EXPECT_THAT(
      AllRows(Follow(
          {.offset = source.offset(), .skip_change_commits = true, .allow_schema_changes = true})),
      ElementsAre("3|z"));
}

}  // namespace
}  // namespace fluvial
