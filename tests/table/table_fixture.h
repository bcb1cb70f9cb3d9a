#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "api/internals.h"
#include "fluvial/table.h"
#include "log/table_context.h"
#include "observed_store.h"
#include "protocol/json.h"
#include "support/arrays.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace fluvial {

using Ids = std::vector<std::int64_t>;
using Texts = std::vector<std::string>;

/// The system's clock, which a test can move. Sleeping takes no time.
class TestEnvironment final : public Environment {
 public:
  std::atomic<std::int64_t> shift_millis = 0;
  /// If not 0, the clock stands still at this time, but for the shift.
  std::atomic<std::int64_t> frozen_millis = 0;
  std::atomic<std::int64_t> slept_micros = 0;

  std::int64_t NowMillis() override {
    return (frozen_millis != 0 ? frozen_millis.load() : system_->NowMillis()) + shift_millis;
  }
  void Sleep(std::chrono::microseconds duration) override { slept_micros += duration.count(); }
  std::uint64_t RandomBits() override { return system_->RandomBits(); }

 private:
  std::shared_ptr<Environment> system_ = SystemEnvironment();
};

/// Rows from JSON such as `[[1, "a"], [2, null]]`.
Stream Rows(const arrow::FieldVector& fields, std::string_view json);

/// Rows of `id`, a long.
Stream IdRows(const Ids& ids);

/// Rows of `id` and of `p`, a string.
Stream IdRows(const Ids& ids, const std::string& p);

/// All of a stream as one batch.
BatchPtr Collect(Stream rows);

/// The first column, which is a long, sorted.
Ids SortedIds(Stream rows);

/// One column's values as Arrow prints them, in order.
Texts ColumnTexts(Stream rows, const std::string& column);

std::string ReadText(const std::string& path);
void WriteText(const std::string& path, std::string_view text);

/// A table's folder, on a store that the test can watch and break.
class TableTest : public testing::Test {
 protected:
  TableContext Context(Resources resources = {}) const;

  /// Another handle on the table, which knows nothing yet, as another process's would.
  Table Open(Resources resources = {}) const { return Internals::MakeTable(Context(resources)); }

  /// From now on, handles take the table for one on a remote store.
  void MakeRemote() {
    location_ = std::string(kRemoteDisk) + path_;
    table_ = Open();
  }

  Ids ReadIds(const std::optional<std::string>& filter = std::nullopt) const;

  std::string LogFile(Version version, std::string_view ending = ".json") const;

  /// The actions of one kind in a commit, without their wrapping.
  std::vector<Json> Actions(Version version, std::string_view kind) const;

  /// Commits these lines as another engine would, without a checksum.
  void CommitLines(Version version, const std::vector<Json>& lines) const;

  /// Changes a commit as if another engine had written it so, and drops its checksum.
  void EditCommit(Version version, std::string_view kind,
                  const std::function<void(Json&)>& edit) const;

  /// Paths from the table's folder, of all but the log.
  Texts DataFilesOnDisk() const;

  /// How many data files a scan opens.
  int FilesOpenedBy(const std::string& filter) const;

  ScratchFolder scratch_;
  std::string path_ = scratch_ / "table";
  std::string location_ = path_;
  std::shared_ptr<ObservedStore> store_ = std::make_shared<ObservedStore>();
  std::shared_ptr<TestEnvironment> environment_ = std::make_shared<TestEnvironment>();
  Table table_ = Open();
};

inline const WriteOptions kOverwrite{.mode = WriteMode::kOverwrite};
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): a test may end on that.
inline const WriteOptions kByP{.partition_by = Texts{"p"}};

inline WriteOptions ReplaceWhere(std::string predicate) {
  return {.mode = WriteMode::kOverwrite, .replace_where = std::move(predicate)};
}

}  // namespace fluvial
