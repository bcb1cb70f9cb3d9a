#include "stream_fixture.h"

namespace fluvial {
namespace {

/// The fixture's table is the sink's.
class Sinking : public StreamTest {
 protected:
  void SetUp() override {
    for (const std::int64_t id : {1, 2, 3, 4}) upstream_.Write(IdRows({id}));
  }

  StreamSink Sink(const std::string& app_id = "app") const { return {Open(), app_id}; }

  StreamSource Resume(std::int64_t max_files) const {
    return StreamSource(upstream_,
                        {.offset = Sink().LastOffset(), .from_version = 0, .max_files = max_files});
  }

  bool Commit(SourceBatch batch, const WriteOptions& options = {}) const {
    return Sink().Write(std::move(batch.rows), batch.span, options).committed;
  }

  void RunPipeline(std::int64_t max_files) const {
    StreamSource source = Resume(max_files);
    while (auto batch = source.Next()) Sink().Write(std::move(batch->rows), batch->span);
  }

  /// Runs `work` once, when the next commit is about to be claimed.
  WriteOptions Interrupted(const std::function<void()>& work) const {
    const auto pending = std::make_shared<std::function<void()>>(work);
    return {.control = {.on_progress = [pending](const Progress& progress) {
              if (progress.activity == "committing") std::exchange(*pending, [] {})();
            }}};
  }

  Table upstream_{scratch_ / "upstream"};
};

TEST_F(Sinking, ANumberedBatchIsWrittenOnceInEveryMode) {
  const StreamSink sink = Sink();
  EXPECT_EQ(sink.LastBatch(), std::nullopt);
  const MergeOptions add_up{"target.id = source.id", {{.set = {{"v", "target.v + source.v"}}}}};
  for (const bool is_first : {true, false}) {
    EXPECT_EQ(sink.Write(Counted(0, 3), 0).committed, is_first);
    EXPECT_EQ(sink.Write(Counted(0, 2, 5), 1, kOverwrite).committed, is_first);
    EXPECT_EQ(sink.Merge(Counted(1, 1, 10), 7, add_up).committed, is_first);
    EXPECT_EQ(sink.Merge(Counted(99, 1), 8, add_up).committed, is_first);
    EXPECT_THAT(Read(), ElementsAre("0|5", "1|15"));
  }
  EXPECT_EQ(Sink().LastBatch(), 8);
  EXPECT_EQ(Sink().LastOffset(), std::nullopt);
  EXPECT_EQ(Sink("other").LastBatch(), std::nullopt);
  EXPECT_THAT([&] { sink.Write(Counted(0, 1), -1); }, Fails(kInvalidArgument));
  EXPECT_THAT([&] { Commit(Resume(1).Next().value()); }, Fails(kInvalidArgument, "numbered"));
  EXPECT_THAT([&] { Sink(""); }, Fails(kInvalidArgument, "empty"));
  EXPECT_THAT([&] { Sink("a#offset:b"); }, Fails(kInvalidArgument));
}

TEST_F(Sinking, AnOffsetIsStoredInTransactionsOfAFixedForm) {
  StreamSource source(upstream_, {.max_files = 3});
  Commit(source.Next().value());
  const std::string id = "app#offset:appends:" + StreamPosition::Parse(source.offset()).table_id;
  EXPECT_EQ(Open().Latest().app_version(id), 3'500'000'003);
  EXPECT_EQ(Sink().LastOffset(), source.offset());
  Commit(source.Next().value());
  EXPECT_EQ(Open().Latest().app_version(id), 4'000'000'000);
  EXPECT_EQ(Sink().LastBatch(), 1);
  EXPECT_THAT([&] { Sink().Write(IdRows({9}), 2); }, Fails(kInvalidArgument, "offsets"));
  EXPECT_THAT([&] { Commit(Follow().Next().value()); }, Fails(kInvalidArgument, "another table"));
}

TEST_F(Sinking, EveryRowArrivesOnceWhereverTheSinksStorageFails) {
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    std::filesystem::remove_all(path_);
    int requests = 0;
    store_->after = [&](const Request& request) {
      if (requests++ < step) return;
      if (request.Is("put")) throw UncertainWrite("injected");
      throw Error(kStorageFailure, "injected");
    };
    try {
      RunPipeline(2);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("injected"));
    }
    store_->after = nullptr;
    RunPipeline(3);
    ASSERT_EQ(ReadIds(), (Ids{1, 2, 3, 4}));
    if (requests <= step) break;
  }
}

TEST_F(Sinking, ABatchThatOverlapsOrLeavesAGapIsRefused) {
  StreamSource small = Resume(1);
  StreamSource large = Resume(2);
  StreamSource again = Resume(1);
  EXPECT_TRUE(Commit(small.Next().value()));
  EXPECT_FALSE(Commit(again.Next().value()));
  EXPECT_THAT([&] { Commit(large.Next().value()); }, Fails(kConcurrentTransaction, "runner"));
  EXPECT_THAT([&] { Commit(large.Next().value()); }, Fails(kConcurrentTransaction, "left out"));
  EXPECT_EQ(ReadIds(), Ids{1});
}

TEST_F(Sinking, TwoRunnersThatRaceForACommitDoubleNothing) {
  const auto other_runner = [&] { Commit(Resume(1).Next().value()); };
  EXPECT_FALSE(Commit(Resume(1).Next().value(), Interrupted(other_runner)));
  EXPECT_FALSE(Commit(Resume(1).Next().value(), Interrupted(other_runner)));
  EXPECT_THAT([&] { Commit(Resume(2).Next().value(), Interrupted(other_runner)); },
              Fails(kConcurrentTransaction));
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3}));
  EXPECT_EQ(DataFilesOnDisk().size(), 3);
}

TEST_F(Sinking, ARunnerThatCommitsAtAnyRequestOfAnotherDoublesNothing) {
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    std::filesystem::remove_all(path_);
    Commit(Resume(2).Next().value());
    SourceBatch batch = Resume(2).Next().value();
    const StreamSink other(Table(path_), "app");
    SourceBatch others = Resume(1).Next().value();
    int requests = 0;
    store_->before = [&](const Request&) {
      if (requests++ == step) other.Write(std::move(others.rows), others.span);
    };
    try {
      Commit(std::move(batch));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), kConcurrentTransaction);
    }
    store_->before = nullptr;
    RunPipeline(4);
    ASSERT_EQ(ReadIds(), (Ids{1, 2, 3, 4}));
    if (requests <= step) break;
  }
}

TEST_F(Sinking, ABatchWithoutFilesOverwritesNothing) {
  RunPipeline(4);
  upstream_.Optimize();
  StreamSource source = Resume(4);
  EXPECT_TRUE(Commit(source.Next().value(), kOverwrite));
  EXPECT_EQ(Sink().LastOffset(), source.LatestOffset());
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 4}));

  upstream_.Alter(alter::SetComment{"idle"});
  Sink().Write(IdRows({5}), source.Next().value().span);
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 4, 5}));
}

TEST_F(Sinking, AnOffsetOutlivesTheRetentionOfTransactionsAndANumberWarnsOfIt) {
  RunPipeline(4);
  Set("delta.setTransactionRetentionDuration", "interval 1 day");
  EXPECT_THAT(Sink("numbered").Write(IdRows({5}), 0).notices, ElementsAre(HasSubstr("forgotten")));
  environment_->shift_millis = 2 * kDayMillis;
  CleanAllOfLog();
  EXPECT_EQ(Sink("numbered").LastBatch(), std::nullopt);
  RunPipeline(4);
  EXPECT_EQ(ReadIds(), (Ids{1, 2, 3, 4, 5}));
}

TEST_F(Sinking, AMergeDropsNoColumnUnlessItIsToldTo) {
  table_.Write(IdRows({1}));
  MergeOptions options = Upsert();
  EXPECT_THAT([&] { Sink().Merge(IdRows({2}, "x"), 0, options); }, Fails(kSchemaMismatch, "'p'"));
  for (MergeClause& clause : options.clauses) clause.except = {"P"};
  Sink().Merge(IdRows({2}, "x"), 0, options);
  options = Upsert();
  options.evolve_schema = true;
  Sink().Merge(IdRows({3}, "y"), 1, options);
  EXPECT_THAT(Read(), ElementsAre("1|null", "2|null", "3|y"));
}

}  // namespace
}  // namespace fluvial
