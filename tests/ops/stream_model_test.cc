#include <cstdlib>
#include <random>

#include "base/text.h"
#include "stream_fixture.h"

namespace fluvial {
namespace {

/// Follows a random history of a table of `id` and `p`. The seed also chooses the features.
class RandomStream : public StreamTest, public testing::WithParamInterface<int> {
 protected:
  static constexpr int kCommits = 18;

  bool Has(int bit) const { return ((GetParam() >> bit) & 1) != 0; }
  int Pick(int count) { return std::uniform_int_distribution(0, count - 1)(random_); }

  Texts Append() {
    Texts added;
    Transaction work = table_.Begin();
    for (int files = 1 + Pick(3); files > 0; --files) {
      const std::string p(1, static_cast<char>('a' + Pick(2)));
      work.Write(IdRows({next_id_, next_id_ + 1}, p));
      for (int row = 0; row < 2; ++row) added.push_back(std::format("{}|{}", next_id_++, p));
    }
    std::move(work).Commit();
    return added;
  }

  /// Returns the rows that it appended.
  Texts DoSomething() {
    const std::string some = std::format("id % 5 = {}", Pick(5));
    const int choice = Pick(12);
    if (choice == 0) table_.Delete({some});
    if (choice == 1) table_.Update({.set = {{"id", "id + 1000"}}, .where = some});
    if (choice == 2) table_.Optimize();
    if (choice == 3) table_.Restore({.version = Pick(static_cast<int>(newest()) + 1)});
    if (choice == 4) table_.Delete({"p = 'a'"});
    if (choice == 5) Set("note", std::to_string(Pick(1000)));
    if (choice == 6) table_.Checkpoint();
    return choice > 6 ? Append() : Texts();
  }

  Version newest() const { return table_.Latest().version(); }

  SourceOptions RandomOptions(const std::string& offset, bool change_feed) {
    return {.offset = offset,
            .change_feed = change_feed,
            .skip_change_commits = !change_feed,
            .max_files = 1 + Pick(4),
            .max_bytes = Pick(2) == 0 ? std::optional(1 + Pick(3000)) : std::nullopt};
  }

  struct Run {
    StreamSource source;
    bool is_change_feed;
    Texts rows;
    /// How many rows came before each offset.
    std::vector<std::pair<std::string, std::size_t>> offsets;

    bool Step() {
      offsets.emplace_back(source.offset(), rows.size());
      auto batch = source.Next();
      if (batch) rows.append_range(RowTexts(std::move(batch->rows)));
      return batch.has_value();
    }
  };

  Run Start(bool change_feed) {
    return {Follow(RandomOptions(Follow({.change_feed = change_feed}).offset(), change_feed)),
            change_feed};
  }

  void ExpectSameRestFromEveryOffset(const Run& run) {
    for (const auto& [offset, before] : std::map(run.offsets.begin(), run.offsets.end())) {
      SCOPED_TRACE(offset);
      Run resumed{Follow(RandomOptions(offset, run.is_change_feed)), run.is_change_feed};
      while (resumed.Step()) {
      }
      ASSERT_EQ(resumed.rows, Texts(run.rows.begin() + before, run.rows.end()));
    }
  }

  /// The table that results from change rows.
  static Texts Applied(const Texts& changes) {
    std::map<std::string, int> copies;
    for (const std::string& change : changes) {
      const auto cells = std::views::split(change, '|') | std::ranges::to<Texts>();
      copies[cells[0] + "|" + cells[1]] +=
          cells[2] == "insert" || cells[2] == "update_postimage" ? 1 : -1;
    }
    Texts rows;
    for (const auto& [row, count] : copies) {
      EXPECT_GE(count, 0) << row;
      rows.insert(rows.end(), std::max(count, 0), row);
    }
    return rows;
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::int64_t next_id_ = 0;
};

TEST_P(RandomStream, DeliversEachRowOnceFromEveryOffset) {
  if (GetParam() % 3 == 1) MakeRemote();
  table_.Create(
      {.columns = {{"id", "BIGINT"}, {"p", "STRING"}},
       .partition_by = Has(0) ? Texts{"p"} : Texts(),
       .properties = {{kFeed, "true"},
                      {kVectors, Has(1) ? "true" : "false"},
                      {"delta.enableInCommitTimestamps", GetParam() % 3 == 2 ? "true" : "false"},
                      {"delta.checkpointInterval", "5"}}});
  for (int commits = 0; commits < 3; ++commits) Append();
  for (int commits = Pick(6); commits > 0; --commits) DoSomething();

  const Version start = newest();
  Texts appended = Read();
  Run appends = Start(false);
  Run changes = Start(true);
  while (newest() < kCommits) {
    appended.append_range(DoSomething());
    for (Run* run : {&appends, &changes})
      for (int steps = Pick(3); steps > 0; --steps) run->Step();
  }
  while (appends.Step() || changes.Step()) {
  }
  EXPECT_THAT(appends.rows, testing::UnorderedElementsAreArray(appended));
  EXPECT_EQ(Applied(changes.rows), Read());
  const Texts feed = RowTexts(Open().Changes({.from_version = start + 1}));
  ASSERT_GE(changes.rows.size(), feed.size());
  EXPECT_EQ(Texts(changes.rows.end() - feed.size(), changes.rows.end()), feed);
  ExpectSameRestFromEveryOffset(appends);
  ExpectSameRestFromEveryOffset(changes);
}

int StreamSeedCount() noexcept {
  const char* asked = std::getenv("FLUVIAL_TEST_SEEDS");
  return asked != nullptr ? ParseNumber<int>(asked).value_or(1) : 4;
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomStream, testing::Range(0, StreamSeedCount()));

}  // namespace
}  // namespace fluvial
