#include "work.h"

#include "base/batches.h"
#include "ops/ops_fixture.h"

namespace fluvial::simulation {
namespace {

constexpr std::int64_t kPartitions = 3;
/// Merges choose among so few ids that they meet. Appended rows have higher ones, all different.
constexpr std::int64_t kSharedIds = 8;

Condition AnyCondition(std::int64_t number, Chance& chance) {
  if (chance.OneIn(8)) return {};
  const std::int64_t p = chance.Below(kPartitions);
  if (chance.OneIn(2)) return {&Row::p, p, p};
  const std::int64_t low = chance.Below(kSharedIds + 2 * number);
  return {chance.OneIn(3) ? &Row::v : &Row::id, low, low + chance.Below(6)};
}

std::int64_t SumOf(const RowList& rows, const Condition& where) {
  std::int64_t sum = 0;
  for (const Row& row : rows) sum += where.Holds(row) ? row.v + 1 : 0;
  return sum % 1000;
}

CommitResult Commit(const Work& work, const Table& table, const TransactionOptions& options) {
  const std::string where = work.where.ToSql();
  switch (work.kind) {
    case Kind::kAppend:
      return table.Write(StreamOf(work.rows), {}, options);
    case Kind::kReplaceWhere:
      return table.Write(StreamOf(work.rows), ReplaceWhere(where), options);
    case Kind::kDelete:
      return table.Delete({where}, options);
    case Kind::kUpdate:
      return table.Update({{{"v", std::format("(v * 3 + {}) % 31", work.number)}}, where}, options);
    case Kind::kMerge:
      return table.Merge(StreamOf(work.rows), Upsert(), options);
    case Kind::kAppendSum: {
      Transaction transaction = table.Begin(options);
      Row row = work.rows[0];
      row.v = SumOf(RowsIn(transaction.Scan({.filter = where})), {});
      transaction.Write(StreamOf({row}));
      return std::move(transaction).Commit();
    }
    case Kind::kRestore:
      return table.Restore({work.version}, options);
    case Kind::kSetProperty:
      return table.Alter(alter::SetProperties{{{"last", std::to_string(work.number)}}}, {},
                         options);
    default:
      return table.Optimize({}, options);
  }
}

}  // namespace

std::string Condition::ToSql() const {
  const char* other = column == &Row::p ? "p" : "v";
  return std::format("{} BETWEEN {} AND {}", column == &Row::id ? "id" : other, low, high);
}

Work Work::Make(std::int64_t number, Kind kind, Version newest, Chance& chance) {
  Work work{number, kind,
            chance.OneIn(3) ? Isolation::kWriteSerializable : Isolation::kSerializable,
            AnyCondition(number, chance)};
  work.version = std::max<Version>(newest - chance.Below(8), 0);
  const std::int64_t first_id =
      kind == Kind::kMerge ? chance.Below(kSharedIds - 1) : kSharedIds + 2 * number;
  for (const std::int64_t id : {first_id, first_id + 1})
    work.rows.push_back({id, chance.Below(kPartitions), chance.Below(20)});
  if (kind == Kind::kReplaceWhere) {
    const std::int64_t p = work.rows[1].p = work.rows[0].p;
    work.where = chance.OneIn(4) ? Condition() : Condition{&Row::p, p, p};
  }
  // Neighbours share a number, as a retry and its first attempt do.
  if (kind == Kind::kAppend && chance.OneIn(2)) work.app_version = number / 6;
  return work;
}

std::string Work::Describe() const {
  constexpr std::array kNames = {"append",   "replace",       "delete",     "update",
                                 "merge",    "append a sum",  "restore",    "set a property",
                                 "optimize", "vacuum",        "checkpoint", "clean the log",
                                 "read",     "read a version"};
  return std::format("#{} {}{} (where {}; rows {}; version {}; app {})", number,
                     kNames.at(std::to_underlying(kind)),
                     isolation == Isolation::kSerializable ? "" : ", WriteSerializable",
                     where.ToSql(), simulation::Describe(rows), version, app_version.value_or(-1));
}

Answer Perform(const Work& work, const Table& table) {
  TransactionOptions options{.isolation = work.isolation,
                             .user_metadata = std::to_string(work.number)};
  if (work.app_version) options.app_version = AppVersion{kAppId, *work.app_version};
  switch (work.kind) {
    case Kind::kVacuum:
      table.Vacuum({.dry_run = false}, options);
      return {};
    case Kind::kCheckpoint:
      return {table.Checkpoint()};
    case Kind::kCleanLog:
      table.CleanLog();
      return {};
    case Kind::kRead:
    case Kind::kReadVersion: {
      const Snapshot snapshot =
          work.kind == Kind::kRead ? table.Latest() : table.AtVersion(work.version);
      return {snapshot.version(), false, RowsIn(snapshot.Scan({.filter = work.where.ToSql()}))};
    }
    default: {
      const CommitResult result = Commit(work, table, options);
      return {result.version, result.committed};
    }
  }
}

RowList Apply(const Work& work, RowList rows, const std::vector<RowList>& versions) {
  if (work.kind == Kind::kRestore) return versions.at(work.version);
  if (work.kind == Kind::kDelete || work.kind == Kind::kReplaceWhere)
    std::erase_if(rows, [&](const Row& row) { return work.where.Holds(row); });
  if (work.kind == Kind::kMerge)
    std::erase_if(
        rows, [&](const Row& row) { return std::ranges::contains(work.rows, row.id, &Row::id); });
  if (work.kind == Kind::kAppend || work.kind == Kind::kReplaceWhere || work.kind == Kind::kMerge)
    rows.append_range(work.rows);
  if (work.kind == Kind::kAppendSum)
    rows.push_back({work.rows[0].id, work.rows[0].p, SumOf(rows, work.where)});
  for (Row& row : rows) {
    if (work.kind == Kind::kUpdate && work.where.Holds(row)) row.v = (row.v * 3 + work.number) % 31;
  }
  std::ranges::sort(rows);
  return rows;
}

Stream StreamOf(const RowList& rows) {
  arrow::FieldVector fields;
  std::vector<ArrayPtr> columns;
  for (const auto& [name, member] : {std::pair{"id", &Row::id}, {"p", &Row::p}, {"v", &Row::v}}) {
    Ids values;
    for (const Row& row : rows) values.push_back(row.*member);
    fields.push_back(arrow::field(name, arrow::int64()));
    columns.push_back(ArrayOfNumbers<arrow::Int64Array>(values));
  }
  return Internals::MakeStream(
      arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows), columns));
}

RowList RowsIn(Stream rows) {
  RowList list;
  const auto source = Internals::TakeSource(std::move(rows));
  while (const BatchPtr batch = source->Next()) {
    const auto values = [&](int column) {
      return batch->column_data(column)->GetValues<std::int64_t>(1);
    };
    for (std::int64_t row = 0; row < batch->num_rows(); ++row)
      list.push_back({values(0)[row], values(1)[row], values(2)[row]});
  }
  std::ranges::sort(list);
  return list;
}

std::string Describe(const RowList& rows) {
  std::string text;
  for (const Row& row : rows) text += std::format("({},{},{})", row.id, row.p, row.v);
  return text;
}

}  // namespace fluvial::simulation
