#include "log/file_set.h"

#include <algorithm>
#include <bit>

#include "base/batches.h"
#include "base/uri.h"
#include "base/work_queue.h"

namespace fluvial {
namespace {

// Many small commits would each leave a segment, and every later step pays for each segment.
constexpr std::int64_t kSmallSegmentRows = 4096;
constexpr std::size_t kSmallSegmentsToMerge = 16;
constexpr std::int64_t kMergedSegmentRows = 64 << 10;
/// Below this, starting threads costs more than selecting does.
constexpr std::int64_t kFilesWorthThreads = 10'000;

struct ActionRef {
  const FileBatch& files;
  std::int64_t row;

  bool is_add() const { return files.kind(row) == FileActionKind::kAdd; }
  std::optional<std::string> vector_id() const {
    return files.deletion_vector(row).transform(&DeletionVectorDescriptor::UniqueId);
  }
};

bool TakesPart(const FileBatch& files, std::int64_t row) {
  return files.kind(row) == FileActionKind::kAdd || files.kind(row) == FileActionKind::kRemove;
}

/// A logical file is its path with its deletion vector, and a path is live at most once.
bool Supersedes(const ActionRef& newer, const ActionRef& older) {
  const std::string_view path = newer.files.path(newer.row);
  const std::string_view older_path = older.files.path(older.row);
  if (path != older_path && DecodeLogPath(path) != DecodeLogPath(older_path)) return false;
  return (newer.is_add() && older.is_add()) || newer.vector_id() == older.vector_id();
}

/// The actions seen so far in a walk from the newest back, by the hash of their path.
class NewerActions {
 public:
  explicit NewerActions(std::span<const FileBatchPtr> batches) : batches_(batches) {
    std::size_t count = 0;
    for (const FileBatchPtr& batch : batches) count += batch->size();
    slots_.resize(std::bit_ceil(count + count / 2 + 64));
  }

  bool Supersede(const ActionRef& older) const {
    const std::uint64_t hash = older.files.path_hash(older.row);
    for (std::size_t i = Home(hash); slots_[i].check != 0; i = Home(i + 1)) {
      const Slot& slot = slots_[i];
      if (slot.check == CheckOf(hash) && Supersedes({*batches_[slot.batch], slot.row}, older))
        return true;
    }
    return false;
  }

  void Insert(std::size_t batch, std::int64_t row) {
    const std::uint64_t hash = batches_[batch]->path_hash(row);
    std::size_t i = Home(hash);
    while (slots_[i].check != 0) i = Home(i + 1);
    slots_[i] = {CheckOf(hash), static_cast<std::uint32_t>(batch), static_cast<std::uint32_t>(row)};
  }

 private:
  struct Slot {
    std::uint32_t check;  // 0 marks a free slot.
    std::uint32_t batch;
    std::uint32_t row;
  };

  static std::uint32_t CheckOf(std::uint64_t hash) { return (hash >> 32) | 1; }
  std::size_t Home(std::uint64_t hash) const { return hash & (slots_.size() - 1); }

  std::span<const FileBatchPtr> batches_;
  std::vector<Slot> slots_;
};

FileSet::Segment MakeSegment(FileBatchPtr files, FileMask current) {
  FileSet::Totals totals;
  const bool has_vectors =
      files->columns()[FileBatch::kDeletionVector]->null_count() < files->size();
  for (std::int64_t row = 0; row < files->size(); ++row) {
    if (current[row] == 0 || files->kind(row) != FileActionKind::kAdd) continue;
    ++totals.files;
    totals.bytes += files->size_bytes(row);
    if (files->columns()[FileBatch::kPartitionValues]->IsNull(row))
      ++totals.without_partition_values;
    if (!has_vectors) continue;
    if (const auto vector = files->deletion_vector(row)) {
      ++totals.deletion_vectors;
      totals.deleted_rows += vector->cardinality;
    }
  }
  return {std::move(files), std::make_shared<const FileMask>(std::move(current)), totals};
}

FileSet::Segment Without(const NewerActions& newer, const FileSet::Segment& segment) {
  std::optional<FileMask> current;
  for (std::int64_t row = 0; row < segment.files->size(); ++row) {
    if ((*segment.current)[row] == 0 || !newer.Supersede({*segment.files, row})) continue;
    if (!current) current = *segment.current;
    (*current)[row] = 0;
  }
  return current ? MakeSegment(segment.files, *std::move(current)) : segment;
}

FileSet::Segment Merged(std::span<const FileSet::Segment> segments) {
  std::vector<arrow::ArrayVector> parts(FileBatch::Columns().children.size());
  for (const FileSet::Segment& segment : segments) {
    for (std::size_t i = 0; ArrayPtr& column : segment.files->Filtered(*segment.current)) {
      parts[i++].push_back(std::move(column));
    }
  }
  std::vector<ArrayPtr> columns;
  columns.reserve(parts.size());
  for (const arrow::ArrayVector& column : parts) columns.push_back(JoinArrays(column));
  const auto files = std::make_shared<const FileBatch>(std::move(columns));
  return MakeSegment(files, FileMask(files->size(), 1));
}

}  // namespace

FileMask FileSet::Segment::Current(FileActionKind kind) const {
  FileMask mask = *current;
  for (std::int64_t row = 0; row < files->size(); ++row)
    mask[row] &= files->kind(row) == kind ? 1 : 0;
  return mask;
}

FileSet::FileSet(std::span<const FileBatchPtr> reconciled) {
  for (const FileBatchPtr& files : reconciled) {
    FileMask current(files->size());
    for (std::int64_t row = 0; row < files->size(); ++row)
      current[row] = TakesPart(*files, row) ? 1 : 0;
    segments_.push_back(MakeSegment(files, std::move(current)));
  }
}

FileSet FileSet::Apply(std::span<const FileBatchPtr> actions) const {
  if (actions.empty()) return *this;
  FileSet next;
  next.segments_.resize(segments_.size() + actions.size());
  NewerActions newer(actions);
  for (std::size_t batch = actions.size(); batch-- > 0;) {
    const FileBatch& files = *actions[batch];
    FileMask current(files.size());
    for (std::int64_t row = files.size(); row-- > 0;) {
      if (!TakesPart(files, row)) continue;
      current[row] = newer.Supersede({files, row}) ? 0 : 1;
      newer.Insert(batch, row);
    }
    next.segments_[segments_.size() + batch] = MakeSegment(actions[batch], std::move(current));
  }
  for (std::size_t i = 0; i < segments_.size(); ++i)
    next.segments_[i] = Without(newer, segments_[i]);
  std::erase_if(next.segments_,
                [](const Segment& segment) { return !std::ranges::contains(*segment.current, 1); });
  next.MergeSmallSegments();
  return next;
}

void FileSet::MergeSmallSegments() {
  std::vector<Segment> merged;
  for (std::span<const Segment> rest = segments_; !rest.empty();) {
    std::size_t run = 0;
    for (std::int64_t rows = 0; run < rest.size() && rest[run].files->size() < kSmallSegmentRows &&
                                rows < kMergedSegmentRows;
         ++run) {
      rows += rest[run].files->size();
    }
    run = run < kSmallSegmentsToMerge ? 1 : run;
    merged.push_back(run == 1 ? rest.front() : Merged(rest.first(run)));
    rest = rest.subspan(run);
  }
  segments_ = std::move(merged);
}

FileSet::Totals FileSet::totals() const {
  Totals sum;
  for (const Segment& segment : segments_) {
    sum.files += segment.live_totals.files;
    sum.bytes += segment.live_totals.bytes;
    sum.deletion_vectors += segment.live_totals.deletion_vectors;
    sum.without_partition_values += segment.live_totals.without_partition_values;
    sum.deleted_rows += segment.live_totals.deleted_rows;
  }
  return sum;
}

void FileSet::ForEachLive(
    const FileSelector& selector, int threads,
    const std::function<void(const FileBatchPtr&, std::int64_t)>& visit) const {
  std::vector<FileMask> chosen(segments_.size());
  ParallelFor(segments_.size(), totals().files < kFilesWorthThreads ? 1 : threads,
              [&](std::size_t i) {
                chosen[i] = segments_[i].Current(FileActionKind::kAdd);
                if (selector && segments_[i].live_totals.files > 0)
                  selector(*segments_[i].files, chosen[i]);
              });
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    for (std::int64_t row = 0; row < segments_[i].files->size(); ++row) {
      if (chosen[i][row] != 0) visit(segments_[i].files, row);
    }
  }
}

}  // namespace fluvial
