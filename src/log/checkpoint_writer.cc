#include <algorithm>
#include <ranges>

#include <arrow/builder.h>
#include <arrow/compute/api.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "base/work_queue.h"
#include "columnar/json_rows.h"
#include "columnar/parquet_writer.h"
#include "log/checkpoint.h"
#include "log/checkpoint_schema.h"
#include "log/file_statistics.h"
#include "protocol/arrow_types.h"
#include "protocol/features.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

constexpr std::int64_t kRowGroupActions = 64 << 10;
/// Up to here, a row group for each kind of action would cost more in footer than it saves readers.
constexpr std::int64_t kMixedGroupActions = 1 << 10;
constexpr std::size_t kRowGroupsPerSidecar = 8;

/// Some of a segment's actions, all of one kind.
struct Run {
  const FileActionLayout* layout;
  FileBatchPtr files;
  FileMask wanted;
};

bool FitOneMixedGroup(std::span<const std::vector<Run>> groups) {
  std::int64_t actions = 0;
  for (const Run& run : groups | std::views::join) {
    actions += std::ranges::count(run.wanted, 1);
    if (actions > kMixedGroupActions) return false;
  }
  return true;
}

class NamedArrays {
 public:
  void Add(std::string name, ArrayPtr array) {
    if (!array) return;
    names_.push_back(std::move(name));
    arrays_.push_back(std::move(array));
  }
  ArrayPtr ToStruct() const { return Unwrap(arrow::StructArray::Make(arrays_, names_)); }

 private:
  std::vector<std::string> names_;
  std::vector<ArrayPtr> arrays_;
};

ArrayPtr ParsedStatistics(const FileBatch& files, const FileMask& all,
                          const TableDefinition& table) {
  const auto statistics = StatisticsArrays::Of(files, all, table, table.mapping);
  NamedArrays fields;
  fields.Add("numRecords", statistics.row_counts);
  fields.Add("minValues", statistics.min);
  fields.Add("maxValues", statistics.max);
  fields.Add("nullCount", statistics.null_counts);
  fields.Add("tightBounds", statistics.tight_bounds);
  return fields.ToStruct();
}

ArrayPtr ActionColumn(const FileActionLayout& layout, const std::vector<ArrayPtr>& columns,
                      const TableDefinition& table) {
  const Properties& properties = table.metadata.properties;
  const std::int64_t length = columns[0]->length();
  NamedArrays fields;
  for (std::size_t i = 0; i < layout.sources.size(); ++i) {
    const FileBatch::Column source = layout.sources[i];
    if (source == FileBatch::kStatistics &&
        !FlagProperty(properties, property::kStatisticsAsJson, true))
      continue;
    // A checkpoint restates the table, and changes no data.
    fields.Add(layout.column.type.children[i].name, source == FileBatch::kDataChange
                                                        ? ToBooleans(FileMask(length, 0))
                                                        : columns[source]);
  }
  if (layout.kind == FileActionKind::kRemove) {
    FileMask extended(length);
    for (std::int64_t row = 0; row < length; ++row) {
      extended[row] = columns[FileBatch::kSize]->IsValid(row) &&
                              columns[FileBatch::kPartitionValues]->IsValid(row)
                          ? 1
                          : 0;
    }
    fields.Add("extendedFileMetadata", ToBooleans(extended));
  } else if (FlagProperty(properties, property::kStatisticsAsStruct) ||
             !FlagProperty(properties, property::kStatisticsAsJson, true)) {
    const FileBatch files(columns);
    const FileMask all(length, 1);
    fields.Add("partitionValues_parsed", PartitionStruct(files, all, table, table.mapping));
    fields.Add("stats_parsed", ParsedStatistics(files, all, table));
  }
  return fields.ToStruct();
}

class CheckpointContents {
 public:
  CheckpointContents(const TableState& state, std::int64_t now_millis)
      : state_(state),
        table_(*state.definition),
        now_millis_(now_millis),
        other_columns_(OtherActionColumns()) {
    if (!is_v2()) other_columns_.children.resize(other_columns_.children.size() - 2);
    arrow::FieldVector fields = ToArrowSchema(other_columns_)->fields();
    for (const FileActionLayout& layout : FileActionLayouts()) {
      fields.push_back(arrow::field(layout.column.name,
                                    ActionColumn(layout, FileBatch::NoRows(), table_)->type()));
    }
    schema_ = arrow::schema(std::move(fields));
  }

  const ArrowSchemaPtr& schema() const { return schema_; }

  bool is_v2() const {
    return Supports(table_.protocol, "v2Checkpoint") &&
           EqualsIgnoringCase(
               TextProperty(table_.metadata.properties, property::kCheckpointPolicy).value_or(""),
               "v2");
  }

  BatchPtr OtherActions(std::span<const Json> sidecars) const {
    std::vector<Json> rows = {{{"protocol", table_.protocol.ToJson()}},
                              {{"metaData", table_.metadata.ToJson()}}};
    if (is_v2()) rows.push_back({{"checkpointMetadata", {{"version", state_.version}}}});
    for (const Json& sidecar : sidecars) rows.push_back({{"sidecar", sidecar}});
    const auto retention =
        MillisProperty(table_.metadata.properties, property::kTransactionRetention);
    for (const auto& [id, transaction] : state_.app_transactions) {
      if (retention && transaction.updated_millis.value_or(0) <= now_millis_ - *retention) continue;
      rows.push_back({{"txn", transaction.ToJson()}});
    }
    for (const auto& [name, domain] : state_.domains)
      rows.push_back({{"domainMetadata", domain.ToJson()}});
    return WithOtherColumnsNull(*BatchOfJson(rows, other_columns_));
  }

  /// The runs of each row group of file actions.
  std::vector<std::vector<Run>> FileActionGroups() const {
    const std::int64_t expired_until =
        now_millis_ - DeletedFileRetentionMillis(table_.metadata.properties);
    std::vector<std::vector<Run>> groups;
    for (const FileActionLayout& layout : FileActionLayouts()) {
      std::int64_t in_last_group = kRowGroupActions;
      for (const FileSet::Segment& segment : state_.files.segments()) {
        FileMask wanted = segment.Current(layout.kind);
        for (std::int64_t row = 0;
             layout.kind == FileActionKind::kRemove && row < std::ssize(wanted); ++row) {
          if (segment.files->time_millis(row) <= expired_until) wanted[row] = 0;
        }
        const std::int64_t count = std::ranges::count(wanted, 1);
        if (count == 0) continue;
        if (in_last_group >= kRowGroupActions) {
          groups.emplace_back();
          in_last_group = 0;
        }
        in_last_group += count;
        groups.back().push_back({&layout, segment.files, std::move(wanted)});
      }
    }
    return groups;
  }

  BatchPtr FileActions(const Run& run) const {
    NamedArrays column;
    column.Add(run.layout->column.name,
               ActionColumn(*run.layout, run.files->Filtered(run.wanted), table_));
    return WithOtherColumnsNull(*Unwrap(arrow::RecordBatch::FromStructArray(column.ToStruct())));
  }

 private:
  BatchPtr WithOtherColumnsNull(const arrow::RecordBatch& some) const {
    std::vector<ArrayPtr> columns;
    for (const auto& field : schema_->fields()) {
      const ArrayPtr given = some.GetColumnByName(field->name());
      columns.push_back(given ? given
                              : Unwrap(arrow::MakeArrayOfNull(field->type(), some.num_rows())));
    }
    return arrow::RecordBatch::Make(schema_, some.num_rows(), std::move(columns));
  }

  const TableState& state_;
  const TableDefinition& table_;
  std::int64_t now_millis_;
  Schema other_columns_;
  ArrowSchemaPtr schema_;
};

/// Counts what it writes.
class CheckpointFiles {
 public:
  CheckpointFiles(const TableContext& context, const CheckpointContents& contents,
                  const Properties& properties)
      : context_(context), contents_(contents), encoder_(contents.schema(), properties) {}

  std::int64_t actions() const { return actions_; }
  std::int64_t bytes() const { return bytes_; }

  /// `other_actions` may be null. Returns the file's size.
  std::int64_t Write(const std::string& location, const BatchPtr& other_actions,
                     std::span<const std::vector<Run>> groups) {
    ParquetWriter writer(context_.store->Create(location, Publish::kAtomically));
    WorkQueue<EncodedRowGroup> encoding(context_.resources.threads);
    const auto write_oldest = [&] {
      EncodedRowGroup group = encoding.Pop();
      actions_ += group.row_count;
      writer.Append(std::move(group));
    };
    const auto encode = [&](const BatchPtr& others, std::span<const std::vector<Run>> some) {
      encoding.Push([this, others, some] {
        std::vector<BatchPtr> batches;
        if (others) batches.push_back(others);
        for (const Run& run : some | std::views::join)
          batches.push_back(contents_.FileActions(run));
        return encoder_.Encode(batches);
      });
      if (std::cmp_greater(encoding.size(), context_.resources.threads)) write_oldest();
    };
    if (FitOneMixedGroup(groups)) {
      encode(other_actions, groups);
    } else {
      if (other_actions) encode(other_actions, {});
      for (const std::vector<Run>& group : groups) encode(nullptr, {&group, 1});
    }
    while (!encoding.empty()) write_oldest();
    writer.Close();
    bytes_ += writer.size_bytes();
    return writer.size_bytes();
  }

 private:
  const TableContext& context_;
  const CheckpointContents& contents_;
  const RowGroupEncoder encoder_;
  std::int64_t actions_ = 0;
  std::int64_t bytes_ = 0;
};

void PointAtCheckpoint(const TableContext& context, const TableState& state, std::int64_t actions,
                       std::int64_t bytes) {
  const auto pointer =
      context.store->Create(context.LogFile(kLastCheckpointName), Publish::kAtomically);
  pointer->Append(ToText({{"version", state.version},
                          {"size", actions},
                          {"sizeInBytes", bytes},
                          {"numOfAddFiles", state.files.totals().files}}) +
                  "\n");
  pointer->Close();
}

}  // namespace

std::int64_t CheckpointInterval(const TableDefinition& table) {
  constexpr std::int64_t kDefault = 10;
  const auto chosen = NumberProperty(table.metadata.properties, property::kCheckpointInterval);
  return chosen > 0 ? chosen.value() : kDefault;
}

void WriteCheckpoint(const TableContext& context, const TableState& state, bool has_newer) {
  if (context.keeper) {
    context.keeper->WriteCheckpoint(state.version);
    return;
  }
  RequireCheckpointable(state.definition->protocol);
  context.committer->Publish(state.version);
  const CheckpointContents contents(state, context.environment->NowMillis());
  CheckpointFiles files(context, contents, state.definition->metadata.properties);
  const std::vector<std::vector<Run>> all_groups = contents.FileActionGroups();
  std::span groups = all_groups;
  std::vector<Json> sidecars;
  while (contents.is_v2() && !groups.empty()) {
    const auto some = groups.first(std::min(groups.size(), kRowGroupsPerSidecar));
    groups = groups.subspan(some.size());
    const std::string name = context.environment->NewUuid() + ".parquet";
    const std::int64_t size =
        files.Write(context.LogFile(kSidecarFolder) + "/" + name, nullptr, some);
    sidecars.push_back({{"path", name},
                        {"sizeInBytes", size},
                        {"modificationTime", context.environment->NowMillis()}});
  }
  if (!sidecars.empty()) {
    context.store->SyncFolder(context.LogFile(kSidecarFolder));
    context.store->SyncFolder(context.LogFolder());
  }
  // The classic name, which v2 allows, lets an old reader find the protocol and refuse clearly.
  files.Write(context.LogFile(VersionPrefix(state.version) + ".checkpoint.parquet"),
              contents.OtherActions(sidecars), groups);
  // Some readers fail on a pointer to a checkpoint that a power cut has taken.
  context.store->SyncFolder(context.LogFolder());
  if (!has_newer) PointAtCheckpoint(context, state, files.actions(), files.bytes());
}

}  // namespace fluvial
