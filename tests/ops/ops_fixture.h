#pragma once

#include <filesystem>

#include "table/table_fixture.h"

namespace fluvial {

using enum ErrorCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr const char* kVectors = "delta.enableDeletionVectors";
inline constexpr const char* kFeed = "delta.enableChangeDataFeed";
inline constexpr const char* kMapping = "delta.columnMapping.mode";
inline constexpr const char* kTracking = "delta.enableRowTracking";
inline constexpr std::int64_t kHourMillis = 3'600'000;
inline constexpr std::int64_t kDayMillis = 24 * kHourMillis;

/// Rows from SQL column definitions, as in "id BIGINT, v STRING", and JSON rows.
Stream RowsOf(const std::string& columns, std::string_view json);

/// Each row as its values between bars, in the stream's order or sorted.
Texts RowTexts(Stream rows);
Texts SortedTexts(Stream rows);

/// `count` rows of `id` from `first` on, and of `v`, in batches of 1000.
Stream Counted(std::int64_t first, std::int64_t count, std::int64_t v = 0, std::int64_t step = 1);

/// Updates every column of the rows that match, and inserts the others.
MergeOptions Upsert(std::string on = "target.id = source.id");

/// The row id of each value of the first column.
std::map<std::int64_t, std::int64_t> RowIdsOf(const Snapshot& snapshot);

inline TransactionOptions On(const Snapshot& base) {
  return {.base = std::make_shared<const Snapshot>(base)};
}

void SetFileMillis(const std::string& path, std::int64_t millis);

class OpsTest : public TableTest {
 protected:
  Texts Read() const { return SortedTexts(Open().Latest().Scan()); }
  Texts ReadAt(Version version) const { return SortedTexts(Open().AtVersion(version).Scan()); }

  /// The change rows of some versions, each ending with its type and version.
  Texts Feed(Version from, std::optional<Version> to = std::nullopt) const;

  void Set(const std::string& key, const std::string& value = "true") const {
    table_.Alter(alter::SetProperties{{{key, value}}});
  }
  Texts LiveFiles() const { return ColumnTexts(Open().Latest().Files(), "path"); }

  /// How many data files `work` opens.
  int FilesOpenedDuring(const std::function<void()>& work) const;

  VacuumResult VacuumAll() const;
};

}  // namespace fluvial
