#include "memory_table.h"

namespace fluvial {
namespace {

/// Version 1 needs files that a vacuum would delete.
class RestoreBesideVacuum : public testing::Test {
 protected:
  /// A handle that lets `other` run just before its first such request.
  Table PausingAt(const char* verb, const char* ending, const std::function<void()>& other) const {
    return table_.Open(table_.disk, [=, is_due = true](const Request& request) mutable {
      if (request.Is(verb, ending) && std::exchange(is_due, false)) other();
      return Fault::kNone;
    });
  }

  Table Open() const { return table_.Open(table_.disk); }
  static void Restore(const Table& table) { table.Restore({1}, {.clean_log = false}); }
  static void Vacuum(const Table& table) { table.Vacuum({.dry_run = false}, {.clean_log = false}); }
  void TearDown() override { EXPECT_THAT(ProblemsOf(Open()), IsEmpty()); }

  const MemoryTable table_{false, {}};
};

TEST_F(RestoreBesideVacuum, FailsIfTheVacuumStartsAfterItsLookAtTheFiles) {
  const Table table = PausingAt("put", ".json", [&] { Vacuum(Open()); });
  EXPECT_THAT([&] { Restore(table); }, Fails(kConcurrentDeleteRead, "began a vacuum"));
}

TEST_F(RestoreBesideVacuum, FailsIfTheVacuumIsAboutToDelete) {
  bool has_tried = false;
  Vacuum(PausingAt("delete", ".parquet", [&] {
    has_tried = true;
    EXPECT_THAT([&] { Restore(Open()); }, Fails(kConcurrentDeleteRead, "may be deleting"));
    Open().Restore({MemoryTable::kNewest - 1}, {.clean_log = false});
  }));
  EXPECT_TRUE(has_tried);
}

TEST_F(RestoreBesideVacuum, GoesByTheRetentionWithWhichTheVacuumBegan) {
  bool has_tried = false;
  Vacuum(PausingAt("delete", ".parquet", [&] {
    has_tried = true;
    Open().Alter(alter::SetProperties{{{"delta.deletedFileRetentionDuration", "interval 90 days"}}},
                 {}, {.clean_log = false});
    EXPECT_THAT([&] { Restore(Open()); }, Fails(kConcurrentDeleteRead, "may be deleting"));
  }));
  EXPECT_TRUE(has_tried);
}

TEST_F(RestoreBesideVacuum, FailsBesideAForcedOneEvenWithinTheRetention) {
  table_.clock->shift_millis += 1000;
  bool has_tried = false;
  PausingAt("delete", ".parquet", [&] {
    has_tried = true;
    EXPECT_THAT([&] { Open().Restore({MemoryTable::kNewest - 1}); },
                Fails(kConcurrentDeleteRead, "may be deleting"));
  }).Vacuum({.dry_run = false, .retention = std::chrono::milliseconds(0), .force = true});
  EXPECT_TRUE(has_tried);
}

TEST_F(RestoreBesideVacuum, KeepsItsFilesIfItCommitsFirst) {
  Vacuum(PausingAt("put", ".json", [&] { Restore(Open()); }));
  EXPECT_THAT(SortedIds(Open().Latest().Scan()), ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(RestoreBesideVacuum, WorksADayAfterAVacuumWasKilled) {
  const Table killed = table_.Open(table_.disk, [is_dead = false](const Request& request) mutable {
    is_dead |= request.Is("delete");
    return is_dead ? Fault::kRefusal : Fault::kNone;
  });
  EXPECT_THAT([&] { Vacuum(killed); }, Fails(kStorageFailure));
  EXPECT_THAT([&] { Restore(Open()); }, Fails(kConcurrentDeleteRead, "a day after"));
  Open().Restore({MemoryTable::kNewest - 1}, {.clean_log = false});
  table_.clock->shift_millis += kDayMillis + kHourMillis;
  Restore(Open());
  EXPECT_THAT(SortedIds(Open().Latest().Scan()), ElementsAre(1, 2, 3, 4, 5));
}

}  // namespace
}  // namespace fluvial
