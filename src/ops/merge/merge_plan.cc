#include "ops/merge/merge_plan.h"

#include "base/error.h"
#include "base/text.h"
#include "ops/commit.h"
#include "ops/define/draft.h"
#include "protocol/json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

constexpr std::array kClauseNames = {"WHEN MATCHED", "WHEN NOT MATCHED",
                                     "WHEN NOT MATCHED BY SOURCE"};
constexpr std::array kClauseSides = {Scope::Sides::kBoth, Scope::Sides::kSource,
                                     Scope::Sides::kTarget};

void ValidateClauses(std::span<const MergeClause> clauses) {
  if (clauses.empty())
    Fail(ErrorCode::kInvalidArgument, "the merge has no WHEN clause. Give at least one.");
  std::set<MergeWhen> closed;
  for (const MergeClause& clause : clauses) {
    const auto require = [&](bool holds, std::string_view problem) {
      if (!holds)
        Fail(ErrorCode::kInvalidArgument, "a {} clause {}.",
             kClauseNames.at(std::to_underlying(clause.when)), problem);
    };
    const bool inserts = clause.when == MergeWhen::kNotMatched;
    const bool deletes = clause.action == MergeAction::kDelete;
    require(
        inserts == (clause.action == MergeAction::kInsert),
        inserts ? "has no target row. Let it insert" : "has a target row. Let it update or delete");
    require(!closed.contains(clause.when),
            "follows one without a condition, so it would never apply. Give all but the last a "
            "condition");
    require(!deletes || clause.set.empty(), "that deletes cannot set columns. Leave them out");
    require(clause.except.empty() || (!deletes && clause.set.empty()),
            "can leave out columns only of *. Drop that list");
    require(deletes || !clause.set.empty() || clause.when != MergeWhen::kNotMatchedBySource,
            "has no source row to take * from. Name the columns to set");
    if (!clause.condition) closed.insert(clause.when);
  }
}

Scope MergeScope(const Schema& table, const Schema& named, const Schema& source,
                 const MergeOptions& options, const expr::Context& expressions) {
  Scope scope(table, named, options.target_alias, expressions);
  scope.AddSource(source, options.source_alias);
  return scope;
}

/// The columns and fields that a clause sets, with the types of their values.
Schema SchemaSetBy(const MergeClause& clause, const Scope& scope) {
  Schema set = Type::Struct({});
  if (clause.action != MergeAction::kDelete && clause.set.empty()) {
    set = scope.source();
    std::erase_if(set.children, [&](const Field& column) {
      return std::ranges::any_of(clause.except, [&](const std::string& name) {
        return EqualsIgnoringCase(name, column.name);
      });
    });
  }
  for (const Assignment& assignment : clause.set) {
    const ColumnNames names =
        AssignedNames(assignment.column, scope.source(), scope.target_alias());
    // As in Spark, only what the source has can be added, so that a typo makes no column.
    const auto path = FindPath(scope.source(), names);
    if (!path || IsDefaultKeyword(assignment.value)) continue;
    Type type = FieldAt(scope.source(), *path).type;
    for (const std::string& name : NamesAt(scope.source(), *path) | std::views::reverse)
      type = Type::Struct({{name, std::move(type)}});
    set = MergeSchemas(set, type);
  }
  return set;
}

DefinitionPtr EvolvedTable(LogTransaction& transaction, const Schema& source,
                           const MergeOptions& options, Change& change) {
  ValidateClauses(options.clauses);
  DefinitionPtr current = transaction.view()->definition;
  if (!options.evolve_schema) return current;
  const Scope scope = MergeScope(current->schema, current->schema, source, options, {});
  DefinitionDraft draft(transaction);
  for (const MergeClause& clause : options.clauses) draft.Evolve(SchemaSetBy(clause, scope));
  return draft.Finish(change);
}

std::vector<BoundClause> BindClauses(MergeWhen when, const MergeOptions& options,
                                     const DefinitionPtr& table, const Scope& scope) {
  const Scope::Sides sides = kClauseSides.at(std::to_underlying(when));
  std::vector<BoundClause> clauses;
  for (const MergeClause& clause : options.clauses) {
    if (clause.when != when) continue;
    BoundClause& bound = clauses.emplace_back();
    if (clause.condition) bound.condition = scope.BindCondition(*clause.condition, sides);
    if (clause.action == MergeAction::kDelete) continue;
    bound.builder.emplace(
        RowBuilder::Spec{table, clause.action == MergeAction::kInsert, sides, clause.set,
                         clause.except, options.evolve_schema || options.allow_missing_columns,
                         ConversionFor(options.convert_values, options.null_on_failed_cast)},
        scope);
  }
  return clauses;
}

std::string ClausesForHistory(MergeWhen when, const MergeOptions& options) {
  constexpr std::array kActions = {"update", "delete", "insert"};
  Json clauses = Json::array();
  for (const MergeClause& clause : options.clauses) {
    if (clause.when != when) continue;
    Json entry = Json::object();
    SetIfPresent(entry, "predicate", clause.condition);
    entry["actionType"] = kActions.at(std::to_underlying(clause.action));
    clauses.push_back(std::move(entry));
  }
  return ToText(clauses);
}

}  // namespace

MergePlan::MergePlan(LogTransaction& transaction, const Schema& source, const MergeOptions& options,
                     Change& change)
    : table(EvolvedTable(transaction, source, options, change)),
      scope(MergeScope(WithRowIds(table)->schema, transaction.view()->definition->schema, source,
                       options, transaction.expressions())),
      on(scope.BindCondition(options.on)),
      join(on, scope),
      matched(BindClauses(MergeWhen::kMatched, options, table, scope)),
      not_matched(BindClauses(MergeWhen::kNotMatched, options, table, scope)),
      not_matched_by_source(BindClauses(MergeWhen::kNotMatchedBySource, options, table, scope)) {
  change.parameters = {
      {"predicate", PredicateForHistory(options.on)},
      {"matchedPredicates", ClausesForHistory(MergeWhen::kMatched, options)},
      {"notMatchedPredicates", ClausesForHistory(MergeWhen::kNotMatched, options)},
      {"notMatchedBySourcePredicates", ClausesForHistory(MergeWhen::kNotMatchedBySource, options)}};
}

bool MergePlan::allows_several_matches() const {
  return matched.empty() || (!matched[0].condition && !matched[0].builder);
}

std::vector<int> MergePlan::TargetColumnsToMatch() const {
  std::set<int> columns(std::from_range, on.columns());
  for (const BoundClause& clause : matched) {
    if (clause.condition) columns.insert_range(clause.condition->columns());
  }
  return {columns.begin(), columns.lower_bound(scope.target_columns())};
}

std::vector<int> MergePlan::SourceColumns() const {
  std::set<int> columns(std::from_range, on.columns());
  for (const auto* clauses : {&matched, &not_matched}) {
    for (const BoundClause& clause : *clauses) {
      if (clause.condition) columns.insert_range(clause.condition->columns());
      if (clause.builder) columns.insert_range(clause.builder->columns());
    }
  }
  return {columns.lower_bound(scope.target_columns()), columns.end()};
}

}  // namespace fluvial
