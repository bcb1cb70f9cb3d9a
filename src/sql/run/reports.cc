#include <arrow/record_batch.h>

#include "api/internals.h"
#include "base/text.h"
#include "columnar/json_rows.h"
#include "expr/literals.h"
#include "log/table_state.h"
#include "protocol/arrow_types.h"
#include "protocol/column_metadata.h"
#include "sql/parse/parse.h"
#include "sql/run/run.h"

namespace fluvial::sql {
namespace {

constexpr int kWriterVersionOfFeatures = 7;

/// As Spark's DESCRIBE spells it.
std::string DescribedType(const Type& type) {
  if (!type.is_nested()) return FoldCase(expr::TypeToSql(type));
  std::vector<std::string> children;
  for (const Field& child : type.children)
    children.push_back((type.kind == TypeKind::kStruct ? child.name + ":" : "") +
                       DescribedType(child.type));
  const std::string name = ToString(type);
  return name.substr(0, name.find('<')) + "<" + Join(children, ",") + ">";
}

std::vector<Json> DescribedColumn(const Field& column) {
  const auto comment = TextMetadata(column, column_key::kComment);
  return {column.name,
          TextMetadata(column, column_key::kDeclaredString).value_or(DescribedType(column.type)),
          comment ? Json(*comment) : Json()};
}

}  // namespace

Stream RowsOfJson(std::span<const Json> rows, const Schema& columns) {
  return Internals::MakeStream(BatchOfJson(rows, columns));
}

Stream RowsOfText(std::initializer_list<const char*> columns,
                  const std::vector<std::vector<Json>>& rows) {
  Schema schema = Type::Struct({});
  std::vector<Json> objects(rows.size(), Json::object());
  for (const char* column : columns) {
    for (std::size_t row = 0; row < rows.size(); ++row)
      objects[row][column] = rows[row][schema.children.size()];
    schema.children.push_back({column, {TypeKind::kString}});
  }
  return RowsOfJson(objects, schema);
}

SqlResult WithMetrics(const CommitResult& commit, std::initializer_list<MetricColumn> columns) {
  Schema schema = Type::Struct({});
  Json row = Json::object();
  for (const auto& [name, metrics] : columns) {
    std::int64_t sum = 0;
    for (const char* metric : metrics)
      sum += commit.metrics.contains(metric) ? commit.metrics.at(metric) : 0;
    row[name] = sum;
    schema.children.push_back({name, {TypeKind::kLong}});
  }
  return {RowsOfJson({&row, 1}, schema), commit};
}

SqlResult Run(const DescribeColumns& describe, Execution& execution) {
  std::vector<std::vector<Json>> rows;
  const auto* relation = std::get_if<Relation>(&describe.subject);
  if (relation != nullptr && relation->kind == Relation::Kind::kRows &&
      execution.IsTable(relation->table)) {
    const DefinitionPtr table =
        Internals::StateOf(execution.SnapshotOf(relation->table, relation->as_of))->definition;
    for (const Field& column : table->schema.children) rows.push_back(DescribedColumn(column));
    if (!table->partition_columns.empty()) {
      rows.push_back({"# Partition Information", "", ""});
      rows.push_back({"# col_name", "data_type", "comment"});
    }
    for (const int column : table->partition_columns)
      rows.push_back(DescribedColumn(table->schema.children[column]));
  } else {
    for (const Field& column :
         FromArrowSchema(*execution.Read(describe.subject)->schema()).children)
      rows.push_back(DescribedColumn(column));
  }
  return {RowsOfText({"col_name", "data_type", "comment"}, rows)};
}

SqlResult Run(const DescribeHistory& describe, Execution& execution) {
  return {execution.TableOf(describe.table).History(describe.options)};
}

SqlResult Run(const DescribeDetail& describe, Execution& execution) {
  return {execution.SnapshotOf(describe.table).Describe()};
}

SqlResult Run(const ShowProperties& show, Execution& execution) {
  const DefinitionPtr table = Internals::StateOf(execution.SnapshotOf(show.table))->definition;
  auto properties = table->metadata.properties;
  properties["delta.minReaderVersion"] = std::to_string(table->protocol.reader_version);
  properties["delta.minWriterVersion"] = std::to_string(table->protocol.writer_version);
  if (table->protocol.writer_version >= kWriterVersionOfFeatures) {
    for (const std::string& feature : table->protocol.writer_features)
      properties["delta.feature." + feature] = "supported";
  }
  std::vector<std::vector<Json>> rows;
  for (const auto& [key, value] : properties) {
    if (show.key.value_or(key) == key) rows.push_back({key, value});
  }
  if (rows.empty() && show.key) rows.push_back({*show.key, Json()});
  return {RowsOfText({"key", "value"}, rows)};
}

}  // namespace fluvial::sql
