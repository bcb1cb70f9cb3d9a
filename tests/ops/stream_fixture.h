#pragma once

#include "fluvial/streaming.h"
#include "ops/streams/position.h"
#include "ops_fixture.h"

namespace fluvial {

class StreamTest : public OpsTest {
 protected:
  /// On a handle of its own, as another process's would be.
  StreamSource Follow(const SourceOptions& options = {}) const {
    return StreamSource(Open(), options);
  }

  static Texts NextRows(StreamSource& source) { return SortedTexts(source.Next().value().rows); }

  /// The rows of each batch that is left.
  static std::vector<Texts> Batches(StreamSource source) {
    std::vector<Texts> batches;
    while (auto batch = source.Next()) batches.push_back(SortedTexts(std::move(batch->rows)));
    return batches;
  }

  static Texts AllRows(StreamSource source) {
    return Batches(std::move(source)) | std::views::join | std::ranges::to<Texts>();
  }

  static Texts WithoutTimes(Texts changes) {
    for (std::string& row : changes) row.erase(row.rfind('|'));
    return changes;
  }

  /// Leaves nothing of the log but the newest version.
  void CleanAllOfLog() const {
    table_.Checkpoint();
    environment_->shift_millis += 40 * kDayMillis;
    ASSERT_GT(table_.CleanLog(), 0);
    environment_->shift_millis -= 40 * kDayMillis;
  }
};

}  // namespace fluvial
