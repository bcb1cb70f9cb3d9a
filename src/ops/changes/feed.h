#pragma once

#include <memory>
#include <vector>

#include "base/batch_source.h"
#include "fluvial/rows.h"
#include "log/table_log.h"
#include "ops/changes/change_rows.h"

namespace fluvial {

/// A file of changed rows, with the version and the time of its commit.
struct FeedFile {
  ChangedFile changed;
  Version version;
  std::int64_t millis;
};

/// Plain data, made from the log alone.
struct FeedPlan {
  /// What the files are read as. For a change feed it is a view: see AllowingNulls.
  DefinitionPtr table;
  /// Oldest first.
  std::vector<FeedFile> files;
};

/// The rows have the columns of the range's last version.
FeedPlan PlanChangeFeed(TableLog& log, const ChangesOptions& options);

/// Where that range starts. Absent if it has no version, and the options allow that.
std::optional<Version> FirstVersionOfChanges(TableLog& log, const ChangesOptions& options);

/// A view without NOT NULL, since older rows may be from before that was set. Its metadata is the
/// table's, so a definition that is made of that anew needs this again.
DefinitionPtr AllowingNulls(const TableDefinition& table);

/// The table's, then `_change_type`, `_commit_version` and `_commit_timestamp`.
Schema FeedColumns(const DefinitionPtr& table);
ArrowSchemaPtr FeedSchema(const DefinitionPtr& table);

/// As RunScanTask, with rows of FeedSchema(table). The task is of `file.changed.file`.
void RunFeedTask(const TableContext& context, const DefinitionPtr& table, const FeedFile& file,
                 const ScanTask& task, const BatchHandler& handle);

/// The rows of all its tasks, in order.
std::unique_ptr<BatchSource> StreamFeed(const TableContext& context, FeedPlan plan,
                                        const Control& control);

/// See Table::Changes.
std::unique_ptr<BatchSource> ReadChangeFeed(TableLog& log, const ChangesOptions& options);

}  // namespace fluvial
