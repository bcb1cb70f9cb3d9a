#include "ops/rows/row_changes.h"

#include <numeric>

#include "base/batches.h"
#include "base/control.h"
#include "base/work_queue.h"
#include "data/file_rows.h"
#include "ops/changes/change_rows.h"
#include "protocol/arrow_types.h"
#include "protocol/deletion_vector.h"
#include "protocol/statistics.h"

namespace fluvial {
namespace {

// Of the memory budget. A merge's source takes the rest.
constexpr double kReadingShare = 0.25;
constexpr double kDataShare = 0.4;
constexpr double kChangeFileShare = 0.15;

/// Encoding is slower than reading a disk, so rows that are read further ahead only wait.
TableContext ReadingContext(const TableContext& whole) {
  constexpr std::int64_t kLocalBytesPerThread = 16 << 20;
  TableContext context = WithMemoryShare(whole, kReadingShare);
  std::int64_t& bytes = context.resources.memory_budget_bytes;
  if (!context.is_remote())
    bytes = std::min(bytes, kLocalBytesPerThread * context.resources.threads);
  return context;
}

/// Spark starts another file of deletion vectors at this size.
constexpr std::size_t kVectorFileBytes = 2 << 20;

constexpr std::int32_t kLeftOut = -1;

bool IsSameArray(const arrow::ArrayData& a, const arrow::ArrayData& b) {
  return a.length == b.length && a.offset == b.offset && a.buffers == b.buffers &&
         a.child_data == b.child_data;
}

/// The rows of all parts in the order of their places, which are kLeftOut, or distinct and below
/// `count`. A column for which `ready` has an array gets that instead.
BatchPtr Interleaved(const std::vector<PlacedRows>& parts, std::int64_t count,
                     std::vector<ArrayPtr> ready) {
  std::vector<std::int32_t> order(count, kLeftOut);
  for (std::int32_t next = 0; const PlacedRows& part : parts) {
    for (const std::int32_t place : part.places) {
      if (place != kLeftOut) order[place] = next;
      ++next;
    }
  }
  std::erase(order, kLeftOut);
  const BatchPtr& first = parts[0].rows;
  if (parts.size() == 1 && std::ssize(order) == first->num_rows() && std::ranges::is_sorted(order))
    return first;
  for (int column = 0; column < first->num_columns(); ++column) {
    if (ready[column]) continue;
    std::vector<ArrayPtr> pieces;
    for (const PlacedRows& part : parts) pieces.push_back(part.rows->column(column));
    ready[column] = TakeRows(pieces.size() == 1 ? pieces[0] : JoinArrays(pieces), order);
  }
  return arrow::RecordBatch::Make(first->schema(), std::ssize(order), std::move(ready));
}

/// Puts into `ready` the columns of `rows` that an update of some of them, `before`, passed on.
void KeepUnchanged(const arrow::RecordBatch& rows, const arrow::RecordBatch& before,
                   const std::vector<PlacedRows>& after, std::vector<ArrayPtr>& ready) {
  if (after.size() != 1 || !std::ranges::is_sorted(after[0].places)) return;
  for (int column = 0; column < std::ssize(ready); ++column) {
    if (IsSameArray(*before.column_data(column), *after[0].rows->column_data(column)))
      ready[column] = rows.column(column);
  }
}

struct StoredRows {
  std::int64_t count = 0;
  RowSet deleted;
};

/// Empty for the files that are dropped.
std::vector<StoredRows> StoredRowsOf(const TableContext& context,
                                     std::span<const TouchedFile> files, SharedOpens& opens) {
  std::vector<StoredRows> rows(files.size());
  ParallelFor(files.size(), context.RequestThreads(), [&](std::size_t i) {
    if (files[i].is_dropped) return;
    const FileAction file = files[i].file.action();
    rows[i].count = RowCountOf(context, file);
    rows[i].deleted = DeletedRowsOf(context, file, rows[i].count, &opens);
  });
  return rows;
}

/// Packs deletion vectors into durable files.
class VectorWriter {
 public:
  VectorWriter(const TableContext& context, NewFiles& created)
      : context_(context), created_(created) {}

  DeletionVectorDescriptor Add(const RowSet& rows) {
    if (file_ && file_->bytes().size() >= kVectorFileBytes) Flush();
    return (file_ ? *file_ : file_.emplace(*context_.environment)).Append(rows);
  }

  void Flush() {
    if (!file_) return;
    const std::string location = context_.location + "/" + file_->name();
    created_.Add(location);
    const auto out = context_.store->Create(location, Publish::kUnderNewName);
    out->Append(file_->bytes());
    out->Close();
    file_.reset();
  }

 private:
  const TableContext& context_;
  NewFiles& created_;
  std::optional<VectorFile> file_;
};

}  // namespace

RowChanges::RowChanges(TableContext context, const DefinitionPtr& table,
                       std::vector<TouchedFile> files, Control control, NewFiles& created)
    : context_(std::move(context)),
      stored_(WithRowIds(table)),
      with_change_type_(WithChangeType(table)),
      stored_schema_(ToArrowSchema(stored_->schema)),
      change_schema_(ToArrowSchema(with_change_type_->schema)),
      control_(std::move(control)),
      uses_vectors_(table->WritesDeletionVectors()),
      files_(std::move(files)),
      created_(created),
      data_(WithMemoryShare(context_, kDataShare), {.table = stored_, .control = control_},
            created) {
  for (TouchedFile& touched : files_)
    touched.is_dropped |= LoggedLiveRows(touched.file.action()) == touched.deleted.size();
  const bool hides_changes = std::ranges::any_of(
      files_, [this](const TouchedFile& file) { return IsCopied(file) || !file.updated.empty(); });
  if (table->HasChangeFeed() && hides_changes) RecordEveryChange();
}

void RowChanges::RecordEveryChange() {
  if (changes_) return;
  changes_.emplace(
      WithMemoryShare(context_, kChangeFileShare),
      WriteSpec{
          .table = with_change_type_, .control = control_, .kind = FileActionKind::kChangeData},
      created_);
}

void RowChanges::Apply(const RowUpdater& update) {
  std::vector<std::size_t> indices;
  std::vector<FileRef> to_read;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (!changes_ && !IsCopied(files_[i]) && files_[i].updated.empty()) continue;
    indices.push_back(i);
    to_read.push_back(files_[i].file);
  }
  const auto run = [&](const ScanTask& task, const BatchHandler& handle) {
    RunTask(indices[task.file_index], task, update, handle);
  };
  const auto batches =
      StreamTasks(ReadingContext(context_), nullptr, std::move(to_read), run, "changing", control_);
  while (const BatchPtr rows = batches->Next())
    (changes_ && rows->schema() == change_schema_ ? *changes_ : data_).Add(rows);
}

void RowChanges::RunTask(std::size_t file, const ScanTask& task, const RowUpdater& update,
                         const BatchHandler& handle) const {
  const TouchedFile& touched = files_[file];
  ScanSpec spec = ScanSpec::Everything(stored_);
  spec.with_positions = true;
  std::optional<RowSet> wanted;
  if (uses_vectors_ && !touched.is_dropped) {
    wanted = touched.updated;
    if (changes_) wanted->Add(touched.deleted);
  }
  const auto change = [&](const BatchPtr& rows) {
    return handle(rows->Slice(0, 0)) &&
           (rows->num_rows() == 0 || std::ranges::all_of(Changed(file, rows, update), handle));
  };
  RunScanTask(context_, spec, task, change, wanted ? &*wanted : nullptr);
}

/// The rows to store and the change rows that these rows of a file become.
std::vector<BatchPtr> RowChanges::Changed(std::size_t file, const BatchPtr& rows,
                                          const RowUpdater& update) const {
  const TouchedFile& touched = files_[file];
  if (touched.is_dropped) return {AsChange(*rows, change_type::kDelete)};
  const MaskPtr deleted = RowsIn(touched.deleted, *rows);
  const MaskPtr updated = RowsIn(touched.updated, *rows);
  const std::vector<std::int32_t> updated_places = RowsWhere(*updated);
  const std::vector<std::int32_t> deleted_places = RowsWhere(*deleted);

  std::vector<BatchPtr> results;
  std::vector<PlacedRows> parts;
  std::vector<ArrayPtr> ready(stored_schema_->num_fields());
  if (changes_) results.push_back(AsChange(*Filtered(rows, deleted), change_type::kDelete));
  if (!updated_places.empty()) {
    const BatchPtr before = Filtered(rows, updated);
    if (changes_) results.push_back(AsChange(*before, change_type::kPreimage));
    parts = update(file, before);
    if (deleted_places.empty()) KeepUnchanged(*rows, *before, parts, ready);
    for (PlacedRows& part : parts) {
      if (changes_) results.push_back(AsChange(*part.rows, change_type::kPostimage));
      for (std::int32_t& place : part.places) place = updated_places[place];
    }
  }
  std::vector<std::int32_t> copied(rows->num_rows());
  std::ranges::iota(copied, 0);
  for (const auto* places : {&updated_places, &deleted_places}) {
    for (const std::int32_t place : *places) copied[place] = kLeftOut;
  }
  if (std::ranges::count(copied, kLeftOut) < rows->num_rows()) {
    std::vector<ArrayPtr> columns = rows->columns();
    columns.pop_back();
    parts.push_back({arrow::RecordBatch::Make(stored_schema_, rows->num_rows(), std::move(columns)),
                     std::move(copied)});
  }
  if (!parts.empty()) results.push_back(Interleaved(parts, rows->num_rows(), std::move(ready)));
  return results;
}

BatchPtr RowChanges::AsChange(const arrow::RecordBatch& rows, std::string_view change_type) const {
  return AsChangeRows(rows, change_schema_, change_type);
}

void RowChanges::AddUpdated(const BatchPtr& rows) { AddNew(rows, change_type::kPostimage); }

void RowChanges::AddInserted(const BatchPtr& rows) {
  inserted_rows_ += rows->num_rows();
  AddNew(rows, change_type::kInsert);
}

void RowChanges::AddNew(const BatchPtr& rows, std::string_view change_type) {
  data_.Add(rows);
  if (changes_) changes_->Add(AsChange(*rows, change_type));
}

void RowChanges::ReplaceFiles(Change& change, RowChangeCounts& counts) {
  const std::int64_t now = context_.environment->NowMillis();
  VectorWriter vectors(context_, created_);
  const auto at_once = static_cast<std::size_t>(context_.is_remote() ? kRequestsInFlight : 1);
  SharedOpens opens;
  std::vector<StoredRows> stored;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    ReportProgress(control_, {.activity = "changing"});
    if (uses_vectors_ && i % at_once == 0) {
      stored = StoredRowsOf(
          context_, std::span(files_).subspan(i, std::min(at_once, files_.size() - i)), opens);
    }
    const TouchedFile& touched = files_[i];
    FileAction file = touched.file.action();
    const int had_vector = file.deletion_vector ? 1 : 0;
    change.files.push_back(file.AsRemoval(now));
    counts.vectors_removed += had_vector;
    if (uses_vectors_ && !touched.is_dropped) {
      auto& [row_count, gone] = stored[i % at_once];
      gone.Add(touched.deleted);
      gone.Add(touched.updated);
      if (gone.size() < row_count) {
        file.deletion_vector = vectors.Add(gone);
        file.statistics =
            RestatedStatistics(file.statistics.value_or(""), row_count, /*has_deleted_rows=*/true);
        file.data_change = true;
        change.files.push_back(std::move(file));
        ++counts.vectors_added;
        counts.vectors_updated += had_vector;
        continue;
      }
    }
    ++counts.removed_files;
    counts.removed_bytes += file.size_bytes;
  }
  vectors.Flush();
}

RowChangeCounts RowChanges::Finish(Change& change) {
  const WrittenRows written = data_.Finish();
  RowChangeCounts counts{.copied_rows = written.row_count - inserted_rows_,
                         .added_files = std::ssize(written.files)};
  for (const TouchedFile& touched : files_) counts.copied_rows -= touched.updated.size();
  for (const FileAction& file : written.files) counts.added_bytes += file.size_bytes;
  ReplaceFiles(change, counts);
  change.files.append_range(written.files);
  if (changes_) {
    const WrittenRows recorded = changes_->Finish();
    counts.change_files = std::ssize(recorded.files);
    change.files.append_range(recorded.files);
  }
  return counts;
}

BatchPtr AsChangeRows(const arrow::RecordBatch& rows, const ArrowSchemaPtr& change_schema,
                      std::string_view change_type) {
  std::vector<ArrayPtr> columns = rows.columns();
  columns.resize(change_schema->num_fields() - 1);
  columns.push_back(RepeatedChangeType(change_type, rows.num_rows()));
  return arrow::RecordBatch::Make(change_schema, rows.num_rows(), std::move(columns));
}

void AddRewriteMetrics(const RowChangeCounts& counts, Change& change) {
  change.metrics.insert({{"numCopiedRows", counts.copied_rows},
                         {"numAddedFiles", counts.added_files},
                         {"numAddedBytes", counts.added_bytes},
                         {"numRemovedFiles", counts.removed_files},
                         {"numRemovedBytes", counts.removed_bytes},
                         {"numAddedChangeFiles", counts.change_files},
                         {"numDeletionVectorsAdded", counts.vectors_added},
                         {"numDeletionVectorsRemoved", counts.vectors_removed},
                         {"numDeletionVectorsUpdated", counts.vectors_updated}});
}

void AddMergeMetrics(const RowChangeCounts& counts, std::int64_t inserted, Change& change) {
  change.metrics.insert(
      {{"numTargetRowsInserted", inserted},
       {"numTargetRowsCopied", counts.copied_rows},
       {"numOutputRows", inserted + counts.copied_rows + change.metrics.at("numTargetRowsUpdated")},
       {"numTargetFilesAdded", counts.added_files},
       {"numTargetFilesRemoved", counts.removed_files},
       {"numTargetBytesAdded", counts.added_bytes},
       {"numTargetBytesRemoved", counts.removed_bytes},
       {"numTargetChangeFilesAdded", counts.change_files},
       {"numTargetDeletionVectorsAdded", counts.vectors_added},
       {"numTargetDeletionVectorsRemoved", counts.vectors_removed},
       {"numTargetDeletionVectorsUpdated", counts.vectors_updated}});
}

void PhaseClock::AddMetrics(Change& change) const {
  const std::int64_t now = environment_.NowMillis();
  change.metrics.insert({{"executionTimeMs", now - started_},
                         {"scanTimeMs", scanned_ - started_},
                         {"rewriteTimeMs", now - scanned_}});
}

}  // namespace fluvial
