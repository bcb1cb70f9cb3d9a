// ALTER TABLE, and what a new table takes over from another.

#include "api/internals.h"
#include "base/error.h"
#include "calls.h"
#include "protocol/properties.h"

namespace fluvial::jni {
namespace {

using Texts = std::vector<std::string>;

std::optional<std::string> TextIn(const Json& change, std::string_view key) {
  return OptionalMember<std::string>(change, key);
}

std::optional<alter::Position> PositionIn(const Json& change) {
  const Json* position = FindMember(change, "position");
  if (position == nullptr) return std::nullopt;
  const auto after = TextIn(*position, "after");
  return alter::Position{.first = !after, .after = after};
}

alter::AddColumns AddedColumnsIn(const Json& change) {
  alter::AddColumns added;
  for (const Json& column : change.at("columns")) {
    added.columns.push_back({.definition = {.name = column.at("name"),
                                            .type = column.at("type"),
                                            .nullable = column.at("nullable"),
                                            .comment = TextIn(column, "comment"),
                                            .default_value = TextIn(column, "default")},
                             .parent = TextIn(column, "parent"),
                             .position = PositionIn(column).value_or(alter::Position())});
  }
  return added;
}

/// From Java's Alterations.
Alteration AlterationIn(const Json& change) {
  const std::string kind = change.at("kind");
  const bool if_exists = change.value("ifExists", false);
  if (kind == "addColumns") return AddedColumnsIn(change);
  if (kind == "dropColumns")
    return alter::DropColumns{change.at("columns").get<Texts>(), if_exists};
  if (kind == "renameColumn") return alter::RenameColumn{change.at("column"), change.at("name")};
  if (kind == "changeColumn") {
    return alter::ChangeColumn{.column = change.at("column"),
                               .type = TextIn(change, "type"),
                               .nullable = OptionalMember<bool>(change, "nullable"),
                               .comment = TextIn(change, "comment"),
                               .position = PositionIn(change),
                               .default_value = TextIn(change, "default"),
                               .drop_default = change.value("dropsDefault", false)};
  }
  if (kind == "addConstraint")
    return alter::AddConstraint{change.at("name"), change.at("condition")};
  if (kind == "dropConstraint") return alter::DropConstraint{change.at("name"), if_exists};
  if (kind == "setProperties")
    return alter::SetProperties{change.at("properties").get<Properties>()};
  if (kind == "unsetProperties")
    return alter::UnsetProperties{change.at("keys").get<Texts>(), if_exists};
  if (kind == "setComment") return alter::SetComment{TextIn(change, "comment")};
  if (kind == "clusterBy") return alter::ClusterBy{change.at("columns").get<Texts>()};
  Fail(ErrorCode::kBug, "the connector asked for the alteration {}. Please report this.", kind);
}

Json AlterInOneCommit(const Json& request) {
  Transaction transaction =
      Internals::BeginOneCall(*Kept<Table>(request, "table"), TransactionOf(request));
  for (const Json& change : request.at("changes"))
    transaction.Alter(AlterationIn(change), JavaControl());
  return CommitJson(std::move(transaction).Commit());
}

/// Without those that each table keeps up itself.
Json PropertiesForAnother(const Json& request) {
  Properties properties = Kept<Snapshot>(request, "snapshot")->properties();
  std::erase_if(properties, [](const auto& entry) { return IsMaintainedProperty(entry.first); });
  return properties;
}

const Calls kDefinitionCalls{{"table.alter", AlterInOneCommit},
                             {"snapshot.propertiesForAnother", PropertiesForAnother}};

}  // namespace
}  // namespace fluvial::jni
