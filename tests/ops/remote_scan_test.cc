#include <atomic>
#include <random>

#include <arrow/builder.h>

#include "columnar/arrow_input.h"
#include "remote_fixture.h"

namespace fluvial {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

class RemoteScan : public RemoteTest {
 protected:
  /// A file for each value of `p`, with the ids 10p to 10p + 9.
  void WriteFiles(int files, std::map<std::string, std::string> properties = {}) const {
    Json rows = Json::array();
    for (int id = 0; id < 10 * files; ++id) rows.push_back({id, id / 10});
    table_.Write(RowsOf("id BIGINT, p INT", rows.dump()),
                 {.partition_by = Texts{"p"}, .properties = std::move(properties)});
  }

  /// One file of the columns c0, c1 and so on, of numbers that do not compress.
  void WriteNoise(int columns, std::int64_t rows, std::int64_t group_rows) const {
    std::mt19937_64 random(rows);
    arrow::FieldVector fields;
    std::vector<ArrayPtr> arrays;
    for (int column = 0; column < columns; ++column) {
      std::vector<std::int64_t> values(rows);
      for (std::int64_t& value : values) value = static_cast<std::int64_t>(random());
      fields.push_back(arrow::field(std::format("c{}", column), arrow::int64()));
      arrays.push_back(
          std::make_shared<arrow::Int64Array>(rows, arrow::Buffer::FromVector(std::move(values))));
    }
    table_.Write(
        Internals::MakeStream(arrow::RecordBatch::Make(arrow::schema(fields), rows, arrays)), {},
        {.parquet = {.max_row_group_rows = group_rows}});
  }

  /// Checks the rows against those of a local scan, and returns the reads of data files.
  int ReadsOfScan(const ScanOptions& options, Resources resources = {}) const {
    const Snapshot snapshot = Open(resources).Latest();
    std::atomic<int> reads = 0;
    store_->on_arrival = [&](const Request& request) { reads += request.Is("read") ? 1 : 0; };
    const BatchPtr rows = Collect(snapshot.Scan(options));
    store_->on_arrival = nullptr;
    EXPECT_TRUE(rows->Equals(*Collect(Table(path_).Latest().Scan(options))));
    return reads;
  }

  std::int64_t OpensOf(const char* ending) const {
    return std::ranges::count_if(
        store_->TakeRequests(), [&](const Request& request) { return request.Is("open", ending); });
  }
};

TEST(ByteRanges, AreJoinedAcrossSmallGapsUpToASize) {
  const auto bounds = [](std::vector<ByteRange> ranges) {
    Ids all;
    for (const ByteRange& range : JoinedRanges(std::move(ranges)))
      all.insert(all.end(), {range.start, range.end});
    return all;
  };
  EXPECT_EQ(bounds({{500, 600}, {0, 100}, {20, 30}}), (Ids{0, 600}));
  EXPECT_EQ(bounds({{0, 1}, {2 * kMebibyte, 3 * kMebibyte}}),
            (Ids{0, 1, 2 * kMebibyte, 3 * kMebibyte}));
  EXPECT_EQ(bounds({{0, 5 * kMebibyte}, {5 * kMebibyte, 10 * kMebibyte}}).size(), 4);
}

TEST_F(RemoteScan, ManyFilesAreUnderWayOnOneThread) {
  EXPECT_TRUE(Overlaps(kRequestsInFlight, "close", ".parquet", [&] { WriteFiles(40); }));
  const Table table = Open({.threads = 1});
  const auto opens_overlap = [&](const std::function<void()>& work) {
    return Overlaps(kRequestsInFlight, "open", ".parquet", work);
  };
  EXPECT_TRUE(opens_overlap([&] { EXPECT_EQ(SortedIds(table.Latest().Scan()).size(), 400); }));
  EXPECT_TRUE(opens_overlap([&] { table.Delete({"id % 10 = 0"}); }));
  EXPECT_TRUE(Overlaps(kRequestsInFlight, "stat", ".parquet", [&] { table.Repair(); }));
  EXPECT_EQ(ReadIds().size(), 360);
}

TEST_F(RemoteScan, NeighbouringChunksComeInOneReadAndDistantOnesTogether) {
  WriteNoise(3, 30'000, 10'000);
  EXPECT_EQ(ReadsOfScan({}), 2);  // The first is of the footer.
  std::filesystem::remove_all(path_);
  WriteNoise(3, 400'000, 200'000);
  EXPECT_EQ(ReadsOfScan({.columns = Texts{"c0", "c1"}}), 3);
  EXPECT_EQ(ReadsOfScan({.columns = Texts{"c1"}}), 3);
}

TEST_F(RemoteScan, TheTasksOfALargeFileOpenItOnce) {
  WriteNoise(1, 2'200'000, 500'000);
  store_->TakeRequests();
  ReadsOfScan({});
  EXPECT_EQ(OpensOf(".parquet"), 1);
}

TEST_F(RemoteScan, RowsKeepTheirOrderWhenMemoryIsShort) {
  for (std::int64_t i = 0; i < 9; ++i) WriteNoise(2, 300'000 + i, 70'000);
  for (const int threads : {1, 3}) {
    for (const std::int64_t budget : {kMebibyte, 24 * kMebibyte})
      ReadsOfScan({}, {.threads = threads, .memory_budget_bytes = budget});
  }
  // One that is dropped half way leaves no task waiting.
  EXPECT_TRUE(Internals::TakeSource(Open({1, 24 * kMebibyte}).Latest().Scan())->Next());
}

TEST_F(RemoteScan, ASmallLimitDoesNotReadEveryFile) {
  WriteFiles(40);
  EXPECT_LT(FilesOpenedDuring([&] { ReadsOfScan({.limit = 15}); }), 12);
}

TEST_F(RemoteScan, ASmallLimitDoesNotFetchAllOfALargeFile) {
  WriteNoise(1, 1'000'000, 100'000);
  const std::int64_t before = store_->bytes_read();
  ReadsOfScan({.limit = 3});
  EXPECT_LT(store_->bytes_read() - before, 3 * kMebibyte);
}

TEST_F(RemoteScan, AFileOfDeletionVectorsIsFetchedOnceForAllItsDataFiles) {
  WriteFiles(40, {{kVectors, "true"}});
  table_.Delete({"id % 10 = 0"});
  table_.Delete({"id % 10 = 1"});
  store_->TakeRequests();
  const Ids ids = ReadIds();
  EXPECT_EQ(OpensOf(".bin"), 1);
  EXPECT_EQ(ids.size(), 320);
  EXPECT_TRUE(std::ranges::all_of(ids, [](std::int64_t id) { return id % 10 > 1; }));
}

TEST_F(RemoteScan, AFailureOfTheStoreKeepsItsCodeWhicheverReadMeetsIt) {
  WriteNoise(2, 400'000, 200'000);
  for (const Table& table : {Open(), Internals::MakeTable(TableContext::AtPath(
                                         path_, store_, environment_, {.threads = 1}))}) {
    const Snapshot snapshot = table.Latest();
    for (const int spared : {0, 1}) {
      std::atomic<int> reads = 0;
      store_->on_arrival = [&](const Request& request) {
        if (request.Is("read") && reads++ >= spared) throw Error(kNotAuthenticated, "expired");
      };
      EXPECT_THAT([&] { Collect(snapshot.Scan()); }, Fails(kNotAuthenticated, "expired"));
      store_->on_arrival = nullptr;
    }
  }
}

}  // namespace
}  // namespace fluvial
