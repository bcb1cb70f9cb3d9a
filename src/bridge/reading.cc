#include "bridge/reading.h"

#include <mutex>
#include <numeric>
#include <set>

#include <arrow/compute/cast.h>

#include "api/internals.h"
#include "base/batches.h"
#include "base/calendar.h"
#include "base/uri.h"
#include "data/scan.h"
#include "log/file_statistics.h"
#include "log/history.h"
#include "log/json_log.h"
#include "log/read_ahead.h"
#include "protocol/arrow_types.h"

namespace fluvial::bridge {
namespace {

/// Most callers stop after a few commits, so it starts with the end of the log.
class CommitWalk {
 public:
  explicit CommitWalk(const Snapshot& snapshot)
      : context_(Internals::ContextOf(snapshot)), table_(Internals::StateOf(snapshot)->definition) {
    Start(ListRecent(context_, kCommitsListedFirst), INT64_MAX);
  }

  std::optional<std::string> Next() {
    if (log_.timed_from > 0 && (is_at_end() || next_->first < log_.timed_from))
      Start({context_.committer->List(0)}, log_.timed_from - 1);
    if (is_at_end()) return std::nullopt;
    const auto& [version, file] = *next_;
    Json info = ReadCommitInfo(*reading_.store, reading_.LogFile(file.name), file.size);
    info["version"] = version;
    info["timestamp"] =
        OptionalMember<std::int64_t>(info, "inCommitTimestamp").value_or(times_->MillisOf(version));
    ++next_;
    return ToText(info);
  }

 private:
  static constexpr std::int64_t kCommitsListedFirst = 200;
  static constexpr int kCommitsReadFirst = 4;

  bool is_at_end() const { return next_ == log_.listing.commits.rend(); }

  void Start(RecentLog log, Version newest) {
    log_ = std::move(log);
    std::vector<FileInfo> files = CommitFilesOf(log_.listing, log_.timed_from, newest);
    std::ranges::reverse(files);
    reading_ = ReadingAhead(context_, files, kCommitsReadFirst);
    times_ = std::make_unique<CommitTimes>(reading_, log_.listing, *table_);
    next_ = std::make_reverse_iterator(log_.listing.commits.upper_bound(newest));
  }

  TableContext context_;
  DefinitionPtr table_;
  RecentLog log_;
  TableContext reading_;
  std::unique_ptr<CommitTimes> times_;
  std::map<Version, FileInfo>::const_reverse_iterator next_;
};

expr::Context ExpressionsNow(Environment& environment) {
  return {environment.NowMillis() * kMicrosPerMilli};
}

Schema PartitionColumnsOf(const TableDefinition& table) {
  Schema columns = Type::Struct({});
  for (const int column : table.partition_columns)
    columns.children.push_back(table.schema.children[column]);
  return columns;
}

/// One row for each of `files`, which are in the order of the log.
std::vector<BatchPtr> PartitionRows(const TableDefinition& table, std::span<const FileRef> files) {
  const ArrowSchemaPtr schema = ToArrowSchema(PartitionColumnsOf(table));
  const auto in_one_batch = [](const FileRef& a, const FileRef& b) { return a.files == b.files; };
  std::vector<BatchPtr> rows;
  for (const auto some : files | std::views::chunk_by(in_one_batch)) {
    const FileBatch& batch = *some.front().files;
    FileMask chosen(batch.size());
    for (const FileRef& file : some) chosen[file.row] = 1;
    std::vector<ArrayPtr> values;
    values.reserve(table.partition_columns.size());
    for (const int column : table.partition_columns)
      values.push_back(batch.PartitionValues(table, column, chosen));
    rows.push_back(Filtered(arrow::RecordBatch::Make(schema, batch.size(), std::move(values)),
                            ToBooleans(chosen)));
  }
  return rows;
}

std::shared_ptr<arrow::Field> AsInDeltaRs(const std::shared_ptr<arrow::Field>& field) {
  if (field->name() == "_commit_version") return field->WithType(arrow::uint64());
  if (field->name() != "_commit_timestamp") return field;
  return field->WithType(arrow::timestamp(arrow::TimeUnit::MILLI));
}

class NarrowedChanges final : public BatchSource {
 public:
  NarrowedChanges(std::unique_ptr<BatchSource> changes, const ScanOptions& scan)
      : changes_(std::move(changes)) {
    const Schema all = FromArrowSchema(*changes_->schema());
    if (scan.filter) {
      filter_ = expr::BoundExpression::BindCondition(
          expr::Expression::Parse(*scan.filter, expr::Dialect::kUser), all,
          ExpressionsNow(*SystemEnvironment()));
    }
    if (scan.columns) {
      for (const std::string& name : *scan.columns) columns_.push_back(RequireColumn(all, name));
    } else {
      columns_.resize(all.children.size());
      std::ranges::iota(columns_, 0);
    }
    arrow::FieldVector fields;
    for (const int column : columns_)
      fields.push_back(AsInDeltaRs(changes_->schema()->field(column)));
    schema_ = arrow::schema(std::move(fields));
  }

  ArrowSchemaPtr schema() const override { return schema_; }

  BatchPtr Next() override {
    while (const BatchPtr all = changes_->Next()) {
      const BatchPtr rows = Filtered(Unwrap(all->SelectColumns(columns_)),
                                     filter_ ? filter_->Matches(*all) : nullptr);
      if (rows->num_rows() == 0) continue;
      std::vector<ArrayPtr> columns = rows->columns();
      for (int i = 0; i < std::ssize(columns); ++i) {
        if (const ArrowTypePtr& type = schema_->field(i)->type(); !columns[i]->type()->Equals(type))
          columns[i] = Unwrap(arrow::compute::Cast(*columns[i], type));
      }
      return arrow::RecordBatch::Make(schema_, rows->num_rows(), std::move(columns));
    }
    return nullptr;
  }

 private:
  std::unique_ptr<BatchSource> changes_;
  std::optional<expr::BoundExpression> filter_;
  std::vector<int> columns_;
  ArrowSchemaPtr schema_;
};

}  // namespace

std::string MetadataJson(const Snapshot& snapshot) {
  return ToText(Internals::StateOf(snapshot)->definition->metadata.ToJson());
}

std::string ProtocolJson(const Snapshot& snapshot) {
  return ToText(Internals::StateOf(snapshot)->definition->protocol.ToJson());
}

std::function<std::optional<std::string>()> CommitInfos(const Snapshot& any_version) {
  auto walk = AtBoundary([&] { return std::make_shared<CommitWalk>(any_version); });
  return [walk = std::move(walk)] { return AtBoundary([&] { return walk->Next(); }); };
}

struct FileChoice::Impl {
  TableContext context;
  StatePtr state;
  FileSelector selector;
  mutable std::once_flag listed;
  mutable std::vector<FileRef> all;

  const std::vector<FileRef>& files() const {
    std::call_once(listed,
                   [this] { all = SelectFiles(*state, selector, context.resources.threads); });
    return all;
  }
};

FileChoice::FileChoice(const Snapshot& snapshot, const std::optional<std::string>& condition) {
  const auto impl =
      std::make_shared<Impl>(Internals::ContextOf(snapshot), Internals::StateOf(snapshot));
  const DefinitionPtr& table = impl->state->definition;
  const ScanSpec spec = AtBoundary([&] {
    return BindScan(table, {.filter = condition}, ExpressionsNow(*impl->context.environment));
  });
  impl->selector = spec.filter && ReadsOnlyPartitions(*table, *spec.filter)
                       ? PartitionsWhere(table, *spec.filter)
                       : SelectorOf(spec);
  impl_ = impl;
}

std::vector<std::string> FileChoice::Locations() const {
  return AtBoundary([&] {
    std::vector<std::string> locations;
    for (const FileRef& file : impl_->files())
      locations.push_back(ResolveLogPath(impl_->context.location, file.files->path(file.row)));
    return locations;
  });
}

std::vector<FileChoice::Partition> FileChoice::Partitions() const {
  return AtBoundary([&] {
    const TableDefinition& table = *impl_->state->definition;
    if (table.partition_columns.empty()) return std::vector<Partition>();
    const Schema columns = PartitionColumnsOf(table);
    std::set<Partition> partitions;
    for (const BatchPtr& files : PartitionRows(table, impl_->files())) {
      for (std::int64_t row = 0; row < files->num_rows(); ++row) {
        Partition partition;
        for (const auto& [field, values] : std::views::zip(columns.children, files->columns())) {
          std::optional<std::string>& text = partition[field.name];
          if (values->IsValid(row))
            text = FormatValue(ValueAt(*values, row, field.type), field.type);
        }
        partitions.insert(std::move(partition));
      }
    }
    return std::vector(partitions.begin(), partitions.end());
  });
}

Stream FileChoice::PartitionValues() const {
  return AtBoundary([&] {
    const TableDefinition& table = *impl_->state->definition;
    return Internals::MakeStream(SourceOfBatches(ToArrowSchema(PartitionColumnsOf(table)),
                                                 PartitionRows(table, impl_->files())));
  });
}

Stream FileChoice::Scan(const ScanOptions& options) const {
  return AtBoundary([&] {
    const TableContext& context = impl_->context;
    ScanSpec spec =
        BindScan(impl_->state->definition, options, ExpressionsNow(*context.environment));
    const std::array selectors = {impl_->selector, SelectorOf(spec)};
    const auto both = [&](const FileBatch& files, FileMask& chosen) {
      for (const FileSelector& selector : selectors) {
        if (selector) selector(files, chosen);
      }
    };
    std::vector<FileRef> files = SelectFiles(*impl_->state, both, context.resources.threads);
    return Internals::MakeStream(
        StreamFiles(context, std::move(spec), std::move(files), options.limit, options.control));
  });
}

Stream FileChoice::ScanFile(std::size_t index, const Control& control) const {
  return AtBoundary([&] {
    return Internals::MakeStream(StreamFiles(impl_->context,
                                             ScanSpec::Everything(impl_->state->definition),
                                             {impl_->files().at(index)}, std::nullopt, control));
  });
}

Stream ScanChanges(const Table& table, const ChangesOptions& range, const ScanOptions& scan) {
  return AtBoundary([&] {
    return Internals::MakeStream(
        std::make_unique<NarrowedChanges>(Internals::TakeSource(table.Changes(range)), scan));
  });
}

}  // namespace fluvial::bridge
