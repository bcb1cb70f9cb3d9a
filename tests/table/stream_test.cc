#include <filesystem>

#include "fluvial/arrow.h"
#include "table_fixture.h"

namespace fluvial {
namespace {

using enum ErrorCode;

using Streams = TableTest;

TEST_F(Streams, RowsCrossTheCInterfaceBothWays) {
  const BatchPtr rows = BatchOf({arrow::field("id", arrow::int64()),
                                 arrow::field("tags", arrow::map(arrow::utf8(), arrow::date32()))},
                                R"([[1, [["a", 5]]], [2, null]])");
  table_.Write(FromArrow(rows));
  EXPECT_TRUE(Unwrap(ToArrowTable(table_.Latest().Scan())->CombineChunksToBatch())->Equals(*rows));
  EXPECT_TRUE(Unwrap(ToArrowReader(table_.Latest().Scan())->Next())->Equals(*rows));
}

TEST_F(Streams, AScanOutlivesItsTableAndMayBeDroppedUnfinished) {
  for (std::int64_t id = 0; id < 30; ++id) table_.Write(IdRows({id}));
  Stream scan = Table(path_).Latest().Scan();
  EXPECT_EQ(Internals::TakeSource(std::move(scan))->Next()->num_rows(), 1);
  EXPECT_EQ(ColumnTexts(table_.Latest().Scan({.filter = "id % 2 = 1", .limit = 2}), "id"),
            (Texts{"1", "3"}));
  EXPECT_EQ(Collect(table_.Latest().Scan({.limit = 0}))->num_rows(), 0);
}

TEST_F(Streams, AFailedScanKeepsFailingAndKeepsItsCodeThroughAWrite) {
  for (const std::int64_t id : {1, 2}) table_.Write(IdRows({id}));
  const std::string lost = path_ + "/" + Actions(1, "add")[0]["path"].get<std::string>();
  std::filesystem::remove(lost);
  const auto source = Internals::TakeSource(table_.Latest().Scan());
  EXPECT_EQ(source->Next()->num_rows(), 1);
  for (int again = 0; again < 2; ++again)
    EXPECT_THAT([&] { source->Next(); }, Fails(kFileNotFound, lost, "vacuumed"));

  const Table copy(scratch_ / "copy");
  EXPECT_THAT([&] { copy.Write(table_.Latest().Scan()); }, Fails(kFileNotFound));
  EXPECT_THAT([&] { copy.Write(FromArrow(ToArrowReader(table_.Latest().Scan()))); },
              Fails(kInvalidInput, lost));
  EXPECT_FALSE(copy.Exists());
}

TEST_F(Streams, AStopEndsAScan) {
  for (const std::int64_t id : {1, 2}) table_.Write(IdRows({id}));
  const std::stop_source stop;
  const auto source = Internals::TakeSource(table_.Latest().Scan({.control = {stop.get_token()}}));
  source->Next();
  stop.request_stop();
  EXPECT_THAT([&] { source->Next(); }, Fails(kCancelled));
}

TEST_F(Streams, AFlippedBitInAPageIsCaught) {
  table_.Write(IdRows({0x1122334455667788}),
               {.properties = {{"delta.parquet.compression.codec", "none"}}});
  const std::string file = path_ + "/" + DataFilesOnDisk()[0];
  std::string bytes = ReadText(file);
  bytes[bytes.find("\x88\x77\x66\x55")] ^= 1;
  WriteText(file, bytes);
  EXPECT_THAT([&] { ReadIds(); }, Fails(kCorruptData, file, "CRC"));
  WriteText(file, bytes.substr(0, bytes.size() / 2));
  EXPECT_THAT([&] { ReadIds(); }, Fails(kCorruptData, file));
}

TEST_F(Streams, ABadRequestFailsBeforeAnyRowIsAskedFor) {
  table_.Write(IdRows({1}));
  EXPECT_THAT([&] { table_.Latest().Scan({.columns = Texts{"di"}}); },
              Fails(kColumnNotFound, "'di'", "'id'"));
  EXPECT_THAT([&] { table_.Latest().Scan({.filter = "id +"}); }, Fails(kInvalidExpression));
  EXPECT_THAT([&] { table_.Latest().Scan({.limit = -1}); }, Fails(kInvalidArgument));
  EXPECT_THAT([&] { Table("gs://bucket/table"); }, Fails(kUnsupportedFeature, "gs://"));
  EXPECT_THAT([&] { Table(""); }, Fails(kInvalidArgument));
}

TEST_F(Streams, ATableIsFoundByPathOrFileUri) {
  Table(scratch_ / "a b%20#?/").Write(IdRows({1}));
  EXPECT_EQ(SortedIds(Table("file://" + scratch_ / "a%20b%2520%23%3F").Latest().Scan()), Ids{1});
}

}  // namespace
}  // namespace fluvial
