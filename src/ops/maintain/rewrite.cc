#include "ops/maintain/rewrite.h"

#include "base/control.h"
#include "base/error.h"
#include "base/text.h"
#include "data/data_files.h"
#include "data/file_rows.h"
#include "log/file_statistics.h"
#include "ops/maintain/zorder.h"
#include "ops/watch.h"
#include "protocol/arrow_types.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

/// With more partitions than open files, each would end in a crumb of a file.
constexpr std::size_t kPartitionsPerWriter = DataFiles::kMaxOpenFiles;

/// Rewritten files are kept longest, so they get the tighter codec unless one was chosen.
TableContext WithLastingCodec(TableContext context, const TableDefinition& table) {
  if (!context.parquet.compression &&
      !TextProperty(table.metadata.properties, property::kCompression))
    context.parquet.compression = "ZSTD";
  return context;
}

void AddFileSizeMetrics(std::span<const FileAction> files, Change& change) {
  std::vector<std::int64_t> sizes;
  auto& metrics = change.metrics;
  for (const char* name : {"numAddedFiles", "numAddedBytes", "numRemovedFiles", "numRemovedBytes",
                           "numDeletionVectorsRemoved"})
    metrics[name] = 0;
  for (const FileAction& file : files) {
    const bool is_added = file.kind == FileActionKind::kAdd;
    if (is_added) sizes.push_back(file.size_bytes);
    ++metrics[is_added ? "numAddedFiles" : "numRemovedFiles"];
    metrics[is_added ? "numAddedBytes" : "numRemovedBytes"] += file.size_bytes;
    if (file.deletion_vector) ++metrics["numDeletionVectorsRemoved"];
  }
  if (sizes.empty()) return;
  std::ranges::sort(sizes);
  for (std::size_t quarter = 0; const char* name : {"minFileSize", "p25FileSize", "p50FileSize",
                                                    "p75FileSize", "maxFileSize"})
    metrics[name] = sizes[(sizes.size() - 1) * quarter++ / 4];
}

}  // namespace

std::vector<FileGroup> ByPartition(const std::vector<FileRef>& files) {
  std::map<NullableStringMap, FileGroup> groups;
  for (const FileRef& file : files) {
    NullableStringMap values = file.action().partition_values;
    std::ranges::sort(values);
    groups[std::move(values)].push_back(file);
  }
  return groups | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
}

FileSelector ChosenPartitions(LogTransaction& transaction,
                              const std::optional<std::string>& where) {
  const StatePtr state = transaction.WritableView();
  const auto condition =
      BindScan(state->definition, {.filter = where.value_or("true")}, transaction.expressions())
          .filter.value();
  if (!ReadsOnlyPartitions(*state->definition, condition)) {
    const auto& partitions = state->definition->metadata.partition_columns;
    Fail(ErrorCode::kInvalidArgument,
         "the condition {} chooses whole files, so it can read only partition columns. {}.",
         Quoted(where.value_or("")),
         partitions.empty() ? "The table has none: leave it out" : "Use " + Join(partitions));
  }
  return PartitionsWhere(state->definition, condition);
}

std::vector<FileRef> FilesOfPartitions(LogTransaction& transaction,
                                       const std::optional<std::string>& where) {
  const FileSelector chosen = ChosenPartitions(transaction, where);
  return SelectFiles(*transaction.view(), chosen, transaction.context().resources.threads);
}

std::vector<FileRef> FilesWhere(const TableContext& context, const std::vector<FileRef>& files,
                                const Control& control,
                                const std::function<bool(const FileAction&)>& is_wanted) {
  FileMask wanted(files.size());
  WatchedFor(files.size(), context.RequestThreads(), control, "choosing files",
             [&](std::size_t i) { wanted[i] = is_wanted(files[i].action()) ? 1 : 0; });
  std::vector<FileRef> chosen;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (wanted[i] != 0) chosen.push_back(files[i]);
  }
  return chosen;
}

void Rewrite::Run(const TableContext& context, std::span<const FileGroup> partitions,
                  Change& change, NewFiles& created) const {
  RecordRewrite(context, partitions, Write(context, partitions, created), change);
}

std::vector<FileAction> Rewrite::Write(const TableContext& context,
                                       std::span<const FileGroup> partitions,
                                       NewFiles& created) const {
  const ScanSpec everything = ScanSpec::Everything(WithRowIds(from));
  const WriteSpec spec{WithRowIds(to), target_file_bytes, control};
  std::vector<FileAction> added;
  for (const auto some : partitions | std::views::chunk(kPartitionsPerWriter)) {
    const auto files = some | std::views::join | std::ranges::to<FileGroup>();
    DataWriter writer(
        WithMemoryShare(WithLastingCodec(context, *to), zorder_by.empty() ? 0.75 : 0.4), spec,
        created);
    if (zorder_by.empty()) {
      writer.AddAll(
          *StreamFiles(WithMemoryShare(context, 0.25), everything, files, std::nullopt, control));
    } else {
      for (const FileGroup& partition : some)
        WriteInZOrder(WithMemoryShare(context, 0.6), everything, partition, zorder_by, control,
                      writer);
    }
    const WrittenRows written = writer.Finish();
    std::int64_t expected_rows = 0;
    for (const FileRef& file : files) {
      ReportProgress(control, {.activity = "counting rows"});
      const FileAction action = file.action();
      expected_rows += RowCountOf(context, action) -
                       (action.deletion_vector ? action.deletion_vector->cardinality : 0);
    }
    if (written.row_count != expected_rows) {
      Fail(ErrorCode::kCorruptData,
           "rewriting gave {} rows where the log has {}, so nothing was changed. Check the table "
           "with fluvial verify.",
           written.row_count, expected_rows);
    }
    added.append_range(written.files);
  }
  return added;
}

void RecordRewrite(const TableContext& context, std::span<const FileGroup> partitions,
                   std::vector<FileAction> written, Change& change) {
  const std::int64_t now = context.environment->NowMillis();
  for (const FileRef& file : partitions | std::views::join)
    change.files.push_back(file.action().AsRemoval(now));
  change.files.append_range(written | std::views::as_rvalue);
  for (FileAction& file : change.files) file.data_change = false;
  AddFileSizeMetrics(change.files, change);
}

}  // namespace fluvial
