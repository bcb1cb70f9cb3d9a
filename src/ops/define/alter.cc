#include "ops/define/alter.h"

#include <algorithm>

#include "base/text.h"
#include "data/scan.h"
#include "ops/define/alter_columns.h"
#include "ops/define/merge_schema.h"
#include "ops/define/new_columns.h"
#include "ops/define/new_keys.h"
#include "protocol/features.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

void Apply(const alter::AddConstraint& request, AlterWork& work) {
  const auto condition =
      DefineConstraint(request.name, request.condition, work.draft.schema,
                       work.transaction.expressions(), work.draft.metadata.properties);
  work.RequireOfAllRows({condition, std::format("the new CHECK constraint {}, {}",
                                                Quoted(request.name), Quoted(request.condition))});
  work.change.operation = "ADD CONSTRAINT";
  work.change.parameters = {{"name", request.name}, {"expr", request.condition}};
}

void Apply(const alter::AddKey& request, AlterWork& work) {
  const Key key = DefineKey(request.key, work.transaction, work.draft);
  work.change.operation = "ADD CONSTRAINT";
  work.change.parameters = {{"name", key.name},
                            {"expr", std::format("{} ({})", key.kind_name(), Join(key.columns))}};
}

void Apply(const alter::DropConstraint& request, AlterWork& work) {
  Properties& properties = work.draft.metadata.properties;
  const bool is_key = TextProperty(properties, property::kKeyPrefix + request.name).has_value();
  const std::string key =
      (is_key ? property::kKeyPrefix : property::kConstraintPrefix) + request.name;
  const auto condition = TextProperty(properties, key);
  if (!condition && !request.if_exists) {
    std::vector<std::string> names;
    for (const auto& [name, sql] : ConstraintsOf(properties)) names.push_back(Quoted(name));
    for (const Key& each : KeysOf(properties)) names.push_back(Quoted(each.name));
    Fail(ErrorCode::kInvalidArgument, "the table has no constraint {}. {}.", Quoted(request.name),
         names.empty() ? "It has none" : "It has " + Join(names));
  }
  EraseProperty(properties, key);
  work.change.operation = "DROP CONSTRAINT";
  work.change.parameters = {
      {"name", request.name}, {"expr", condition.value_or("")}, {"existed", "true"}};
}

void Apply(const alter::SetProperties& request, AlterWork& work) {
  work.draft.SetProperties(request.properties);
  work.change.operation = "SET TBLPROPERTIES";
  work.change.parameters["properties"] = ToText(request.properties);
}

void Apply(const alter::UnsetProperties& request, AlterWork& work) {
  Properties& properties = work.draft.metadata.properties;
  for (const std::string& key : request.keys) {
    if (FoldCase(key).starts_with(property::kFeaturePrefix)) {
      Fail(ErrorCode::kInvalidArgument, "{} cannot be unset. Use ALTER TABLE ... DROP FEATURE {}.",
           Quoted(key), key.substr(std::string_view(property::kFeaturePrefix).size()));
    }
    if (IsMaintainedProperty(key))
      Fail(ErrorCode::kInvalidArgument, "{} cannot be unset: the table keeps it up itself.",
           Quoted(key));
    const bool was_set = FoldCase(key).starts_with("delta.") ? EraseProperty(properties, key)
                                                             : properties.erase(key) > 0;
    if (!was_set && !request.if_exists)
      Fail(ErrorCode::kInvalidArgument,
           "the table has no property {}. Check the spelling, or add IF EXISTS.", Quoted(key));
  }
  work.change.operation = "UNSET TBLPROPERTIES";
  work.change.parameters = {{"properties", ToText(request.keys)},
                            {"ifExists", request.if_exists ? "true" : "false"}};
}

void Apply(const alter::SetComment& request, AlterWork& work) {
  work.draft.metadata.description = request.comment;
  work.change.operation = "SET TBLPROPERTIES";
  work.change.parameters["properties"] =
      ToText(Properties{{"comment", request.comment.value_or("")}});
}

void Apply(const alter::SetName& request, AlterWork& work) {
  if (!IsValidUtf8(request.name.value_or("")))
    Fail(ErrorCode::kInvalidArgument, "the name {} is not UTF-8. Convert it.",
         Quoted(request.name.value_or("")));
  work.draft.metadata.name = request.name;
  work.change.operation = "UPDATE TABLE METADATA";
  work.change.parameters["name"] = request.name.value_or("");
}

/// They are listed by name, since an old version number would bring in every feature below it.
void Apply(const alter::AddFeatures& request, AlterWork& work) {
  if (request.features.empty()) Fail(ErrorCode::kInvalidArgument, "name a feature to add.");
  const Protocol& current = work.transaction.definition()->protocol;
  const Protocol wanted = WithFeatures({.writer_version = kListingWriterVersion}, request.features);
  Properties& properties = work.draft.metadata.properties;
  for (const std::string& feature : wanted.writer_features) {
    if (current.writer_features.contains(feature)) continue;
    const bool is_for_readers = IsReaderFeature(feature);
    if (!request.may_raise_versions &&
        (current.writer_version < kListingWriterVersion ||
         (is_for_readers && current.reader_version < kListingReaderVersion))) {
      Fail(ErrorCode::kInvalidArgument,
           "listing the feature {} takes {}writer version 7, and the table has reader version {} "
           "and writer version {}. Allow the versions to rise, which shuts out older engines.",
           feature, is_for_readers ? "reader version 3 and " : "", current.reader_version,
           current.writer_version);
    }
    properties[property::kMinWriterVersion] = std::to_string(kListingWriterVersion);
    if (is_for_readers)
      properties[property::kMinReaderVersion] = std::to_string(kListingReaderVersion);
    work.draft.features.push_back(feature);
  }
  work.change.operation = "ADD FEATURE";
  work.change.parameters["name"] = ToText(request.features);
}

void Apply(const alter::ClusterBy& request, AlterWork& work) {
  const auto listed = [&] {
    std::vector<std::string> sql;
    for (const ColumnNames& names : work.draft.clustering.value_or(std::vector<ColumnNames>()))
      sql.push_back(NamesToSql(names));
    return Join(sql, ",");
  };
  work.change.operation = "CLUSTER BY";
  work.change.parameters["oldClusteringColumns"] = listed();
  if (!work.draft.clustering && request.columns.empty()) return;
  auto& columns = work.draft.clustering.emplace();
  for (const std::string& column : request.columns)
    columns.push_back(ParseColumnNames(column, work.draft.schema));
  work.change.parameters["newClusteringColumns"] = listed();
}

}  // namespace

void AlterWork::ReadColumns(const std::vector<int>& columns,
                            const std::function<void(const BatchPtr&)>& visit) {
  change.reads.emplace_back();
  const StatePtr state = transaction.view();
  const auto rows = StreamFiles(transaction.context(), {state->definition, columns},
                                SelectFiles(*state, {}, 1), std::nullopt, control);
  while (const BatchPtr batch = rows->Next()) visit(batch);
}

void AlterWork::RequireOfAllRows(const RowRule& rule) {
  ReadColumns(rule.condition.columns(),
              [&](const BatchPtr& rows) { rule.Enforce(*rows, draft.schema); });
}

void StageAlter(LogTransaction& transaction, const Alteration& alteration, const Control& control) {
  transaction.WritableView();
  if (transaction.is_repeat()) return;
  AlterWork work{transaction, control, DefinitionDraft(transaction), {}};
  std::visit([&](const auto& request) { Apply(request, work); }, alteration);
  work.draft.Finish(work.change);
  if (work.change.definition || !work.change.domains.empty())
    transaction.Stage(std::move(work.change), NewFiles(transaction.context().store));
}

}  // namespace fluvial
