#include "cluster/row_plan.h"

#include <algorithm>

#include "base/text.h"
#include "cluster/write_batch.h"
#include "protocol/schema_json.h"
#include "storage/http/digest.h"

namespace fluvial::cluster {
namespace {

constexpr std::array kRowChangeCounts = {
    &RowChangeCounts::copied_rows,    &RowChangeCounts::added_files,
    &RowChangeCounts::added_bytes,    &RowChangeCounts::removed_files,
    &RowChangeCounts::removed_bytes,  &RowChangeCounts::change_files,
    &RowChangeCounts::vectors_added,  &RowChangeCounts::vectors_removed,
    &RowChangeCounts::vectors_updated};

ArrowSchemaPtr GivenSchemaOf(const RowClause& clause, const Schema& table) {
  Schema given = Type::Struct({});
  for (const int column : clause.given) given.children.push_back(table.children.at(column));
  return HostBatchSchema(SchemaToJson(given));
}

}  // namespace

RowClause RowClause::FromWire(const Json& wire) {
  const std::map<std::string, Action> actions = {{"INSERT", Action::kInsert},
                                                 {"UPDATE", Action::kUpdate},
                                                 {"DELETE", Action::kDelete},
                                                 {"KEEP", Action::kKeep}};
  return {actions.at(wire.at("action").get<std::string>()), wire.at("isBySource").get<bool>(),
          wire.at("given").get<std::vector<int>>(), wire.at("unchanged").get<std::vector<int>>()};
}

RowPlan::RowPlan(const Json& wire)
    : table(DefinitionFromWire(wire.at("table"))),
      allows_several_matches(wire.at("allowsSeveralMatches").get<bool>()),
      expressions{wire.at("nowMicros").get<std::int64_t>()},
      compression(OptionalMember<std::string>(wire, "compression")) {
  for (const Json& clause : wire.at("clauses")) clauses.push_back(RowClause::FromWire(clause));
}

TableContext RowPlan::ForWriting(TableContext context) const {
  context.parquet.compression = compression;
  return context;
}

bool RowPlan::Has(RowClause::Action action) const {
  return std::ranges::contains(clauses, action, &RowClause::action);
}

bool RowPlan::RecordsChanges() const {
  const bool copies_rows = Has(RowClause::Action::kDelete) && !table->WritesDeletionVectors();
  return table->HasChangeFeed() && (copies_rows || Has(RowClause::Action::kUpdate));
}

ArrowSchemaPtr RowPlan::SchemaOf(const RowClause& clause) const {
  arrow::FieldVector fields = GivenSchemaOf(clause, table->schema)->fields();
  if (clause.action != RowClause::Action::kInsert) {
    fields.push_back(arrow::field("file", arrow::int64()));
    fields.push_back(arrow::field("position", arrow::int64()));
  }
  if (clause.action == RowClause::Action::kUpdate)
    fields.push_back(arrow::field("id", arrow::int64()));
  return arrow::schema(std::move(fields));
}

RowIntake RowPlan::IntakeFor(const RowClause& clause) const {
  for (int i = 0; i < std::ssize(table->schema.children); ++i) {
    const Field& column = table->schema.children[i];
    if (clause.action != RowClause::Action::kUpdate || !IdentityColumn::Of(column) ||
        std::ranges::contains(clause.unchanged, i))
      continue;
    Fail(ErrorCode::kSchemaMismatch,
         "the identity column {} cannot be updated. Name the columns to set, and leave it out.",
         Quoted(column.name));
  }
  return {{.table = table, .expressions = expressions, .unchanged_columns = clause.unchanged},
          *GivenSchemaOf(clause, table->schema)};
}

void MetRows::Add(RowClause::Action action, std::span<const std::int64_t> files,
                  std::span<const std::int64_t> positions) {
  OfFile* file = nullptr;
  for (std::size_t row = 0; row < files.size(); ++row) {
    if (file == nullptr || files[row] != files[row - 1]) file = &files_[files[row]];
    if (!file->all.Add(positions[row])) MeetAgain();
    if (action == RowClause::Action::kDelete) file->deleted.Add(positions[row]);
    if (action == RowClause::Action::kUpdate) file->updated.Add(positions[row]);
  }
}

void MetRows::AddFromWire(const Json& wire) {
  for (const Json& entry : wire) {
    OfFile& file = files_[entry.at("file").get<std::int64_t>()];
    const RowSet deleted = RowSetFromWire(entry.at("deleted"));
    const RowSet updated = RowSetFromWire(entry.at("updated"));
    const RowSet kept = RowSetFromWire(entry.at("kept"));
    std::int64_t expected = file.all.size();
    for (const RowSet* rows : {&deleted, &updated, &kept}) {
      expected += rows->size();
      file.all.Add(*rows);
    }
    if (file.all.size() != expected) MeetAgain();
    file.deleted.Add(deleted);
    file.updated.Add(updated);
  }
}

Json MetRows::ToWire() const {
  Json wire = Json::array();
  for (const auto& [number, file] : files_) {
    RowSet kept = file.all;
    kept.Remove(file.deleted);
    kept.Remove(file.updated);
    wire.push_back({{"file", number},
                    {"deleted", RowSetToWire(file.deleted)},
                    {"updated", RowSetToWire(file.updated)},
                    {"kept", RowSetToWire(kept)}});
  }
  return wire;
}

void MetRows::MeetAgain() const {
  if (allows_repeats_) return;
  Fail(ErrorCode::kMultipleMatches,
       "several source rows match one target row, so it is not clear which should apply. Keep one "
       "source row for each key; nothing was written.");
}

std::string RowSetToWire(const RowSet& rows) {
  return rows.empty() ? "" : ToBase64(rows.Serialize());
}

RowSet RowSetFromWire(const Json& wire) {
  const auto& text = wire.get_ref<const std::string&>();
  return text.empty() ? RowSet() : FromBase64(text).and_then(RowSet::Parse).value();
}

Json CountsToWire(const RowChangeCounts& counts) {
  Json wire = Json::array();
  for (const auto count : kRowChangeCounts) wire.push_back(counts.*count);
  return wire;
}

void AddCountsFromWire(const Json& wire, RowChangeCounts& counts) {
  for (std::size_t i = 0; i < kRowChangeCounts.size(); ++i)
    counts.*kRowChangeCounts.at(i) += wire.at(i).get<std::int64_t>();
}

}  // namespace fluvial::cluster
