#include "ops/define/clustering.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/features.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

constexpr std::size_t kMaxClusteringColumns = 4;  // Spark's limit.
constexpr const char* kClusteringKey = "clusteringColumns";

ColumnNames LogicalNames(const TableDefinition& table, const ColumnNames& physical) {
  ColumnNames names;
  for (const Type* type = &table.schema; const std::string& name : physical) {
    const auto field = std::ranges::find_if(type->children, [&](const Field& each) {
      return EqualsIgnoringCase(PhysicalName(each, table.mapping), name);
    });
    if (field == type->children.end()) {
      Fail(ErrorCode::kCorruptLog,
           "the table is clustered by {}, which its schema lacks. Restore the log from a backup.",
           Quoted(Join(physical, ".")));
    }
    names.push_back(field->name);
    type = &field->type;
  }
  return names;
}

}  // namespace

std::optional<std::vector<ColumnNames>> ClusteringOf(const TableState& state) {
  const auto domain = state.domains.find(kClusteringDomain);
  if (domain == state.domains.end() || !Supports(state.definition->protocol, "clustering"))
    return std::nullopt;
  std::vector<ColumnNames> columns;
  const Json configuration = ParseJson(domain->second.configuration);
  for (const Json& column : RequiredMember(configuration, kClusteringKey)) {
    // The protocol's example has plain names, where Spark writes lists of them.
    ColumnNames physical;
    for (const Json& name : column)
      physical.push_back(name.is_string() ? name.get<std::string>() : ToText(name));
    columns.push_back(LogicalNames(*state.definition, physical));
  }
  return columns;
}

DomainMetadata ClusteringDomain(const TableDefinition& table,
                                const std::vector<ColumnNames>& columns) {
  if (!columns.empty() && !table.partition_columns.empty())
    Fail(ErrorCode::kInvalidSchema,
         "a table cannot be both partitioned and clustered. Choose one.");
  if (columns.size() > kMaxClusteringColumns)
    Fail(ErrorCode::kInvalidSchema, "a table can be clustered by at most {} columns. Name fewer.",
         kMaxClusteringColumns);
  Json physical = Json::array();
  for (const ColumnPath& path : RequireSkippable(table, columns, "cluster"))
    physical.push_back(PhysicalPath(table.schema, path, table.mapping));
  return {kClusteringDomain,
          ToText({{kClusteringKey, physical}, {"domainName", kClusteringDomain}})};
}

std::vector<ColumnPath> RequireSkippable(const TableDefinition& table,
                                         const std::vector<ColumnNames>& columns,
                                         std::string_view purpose) {
  const std::vector<ColumnPath> indexed = table.IndexedColumns();
  std::vector<ColumnPath> paths;
  for (const ColumnNames& names : columns) {
    const ColumnPath path = RequirePath(table.schema, names);
    const auto fail = [&](const std::string& why) {
      Fail(ErrorCode::kInvalidSchema, "cannot {} by {}: {}.", purpose, Quoted(NamesToSql(names)),
           why);
    };
    const Type& type = FieldAt(table.schema, path).type;
    if (std::ranges::contains(paths, path)) fail("it is named twice. Name it once");
    if (table.IsPartitionColumn(path[0]))
      fail("it partitions the table already. Choose another column");
    if (!type.is_numeric() && type.kind != TypeKind::kString && type.kind != TypeKind::kDate &&
        !type.is_timestamp())
      fail("files have no bounds for a " + ToString(type) +
           ". Choose a number, string, date or time");
    if (!std::ranges::contains(indexed, path))
      fail(std::format("files have no statistics for it. List it in the property {}",
                       property::kStatisticsColumns));
    paths.push_back(path);
  }
  return paths;
}

}  // namespace fluvial
