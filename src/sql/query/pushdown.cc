#include "sql/query/pushdown.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "expr/literals.h"
#include "protocol/column_metadata.h"
#include "protocol/value.h"

namespace fluvial::sql {
namespace {

using PlanJson = nlohmann::json;
/// Absent means that nothing is known of the rows.
using Condition = std::optional<std::string>;

/// Of AND and OR inside one another.
constexpr int kMaxConditionDepth = 32;

constexpr auto kPlanComparisons = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"COMPARE_EQUAL", "="},
    {"COMPARE_NOTEQUAL", "<>"},
    {"COMPARE_LESSTHAN", "<"},
    {"COMPARE_LESSTHANOREQUALTO", "<="},
    {"COMPARE_GREATERTHAN", ">"},
    {"COMPARE_GREATERTHANOREQUALTO", ">="},
});

std::string TypeOfNode(const PlanJson& node) { return node.at("type").get<std::string>(); }

std::optional<expr::Constant> ConstantOf(const PlanJson& value, const Type& type) {
  if (type.kind == TypeKind::kBoolean) return std::int64_t{value.get<bool>() ? 1 : 0};
  if (type.kind == TypeKind::kString) return value.get<std::string>();
  if (type.is_floating())
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
  if (type.kind == TypeKind::kDecimal && value.is_object()) {
    return Int128{value.at("upper").get<std::int64_t>()} * (Int128{1} << 64) +
           value.at("lower").get<std::uint64_t>();
  }
  if (!value.is_number_integer()) return std::nullopt;
  const auto number = value.get<std::int64_t>();
  if (type.kind == TypeKind::kDecimal) return Int128{number};
  // Beyond those years lie DuckDB's infinities.
  if (type.is_integral() || (expr::IsDateOrTimestamp(type) && IsPortableTime(number, type.kind)))
    return number;
  return std::nullopt;
}

Condition Joined(const std::vector<Condition>& terms, bool is_and) {
  std::vector<std::string> known;
  for (const Condition& term : terms) {
    if (!term && !is_and) return std::nullopt;
    if (term) known.push_back("(" + *term + ")");
  }
  return known.empty() ? Condition() : Join(known, is_and ? " AND " : " OR ");
}

/// A long IN list becomes such a join, which passes on each row with a column for the answer.
bool IsMarkJoin(const PlanJson& step) {
  return TypeOfNode(step) == "LOGICAL_COMPARISON_JOIN" && step.at("join_type") == "MARK" &&
         !step.contains("left_projection_map");
}

/// Translates what means the same in both dialects, of a filter that sits on a scan.
class FilterTranslator {
 public:
  /// Only mark joins lie between the two.
  FilterTranslator(const PlanJson& filter, const PlanJson& scan, const Schema& schema)
      : columns_(scan.at("column_indexes")), schema_(schema) {
    for (const PlanJson* step = &filter.at("children").at(0); step != &scan;
         step = &step->at("children").at(0))
      marks_.insert(marks_.begin(), step);
  }

  Condition All(const PlanJson& terms, bool is_and, int depth) const {
    std::vector<Condition> conditions;
    for (const PlanJson& term : terms) conditions.push_back(Translate(term, depth));
    return Joined(conditions, is_and);
  }

 private:
  const Field* Column(const PlanJson& node) const {
    if (TypeOfNode(node) != "BOUND_REF" || node.at("index") >= columns_.size()) return nullptr;
    const auto index =
        columns_.at(node.at("index").get<std::size_t>()).at("index").get<std::size_t>();
    if (index >= schema_.children.size()) return nullptr;
    const Field& column = schema_.children[index];
    // Spark pads these, or compares them by a collation, and DuckDB does neither.
    const bool differs =
        column.metadata.contains("__COLLATIONS") ||
        TextMetadata(column, column_key::kDeclaredString).value_or("").starts_with("char");
    return differs ? nullptr : &column;
  }

  /// `column operation (values)`.
  Condition CompareValues(const PlanJson& subject, std::string_view operation,
                          const PlanJson& values) const {
    const Field* column = Column(subject);
    if (column == nullptr) return std::nullopt;
    std::vector<std::string> literals;
    for (const PlanJson& typed : values) {
      if (!typed.contains("value") || typed.at("type") != subject.at("return_type"))
        return std::nullopt;
      const auto value = ConstantOf(typed.at("value"), column->type);
      if (!value) return std::nullopt;
      literals.push_back(expr::LiteralToSql(column->type, *value));
    }
    return std::format("{} {} ({})", expr::InBackticks(column->name), operation, Join(literals));
  }

  Condition Compare(const PlanJson& subject, std::string_view operation,
                    std::span<const PlanJson> constants) const {
    PlanJson values = PlanJson::array();
    for (const PlanJson& constant : constants) {
      if (TypeOfNode(constant) != "VALUE_CONSTANT") return std::nullopt;
      values.push_back(constant.at("value"));
    }
    return CompareValues(subject, operation, values);
  }

  Condition InList(const PlanJson& join) const {
    const PlanJson& list = join.at("children").at(1);
    if (TypeOfNode(list) != "LOGICAL_CHUNK_GET" || join.at("conditions").size() != 1)
      return std::nullopt;
    const PlanJson& test = join.at("conditions").at(0);
    if (test.at("comparison") != "COMPARE_EQUAL" || TypeOfNode(test.at("right")) != "BOUND_REF")
      return std::nullopt;
    return CompareValues(test.at("left"), "IN", list.at("collection").at("values").at(0));
  }

  Condition CompareOne(const PlanJson& subject, std::string_view operation,
                       const PlanJson& constant) const {
    return Compare(subject, operation, {&constant, 1});
  }

  Condition Translate(const PlanJson& node, int depth) const {
    const std::string type = TypeOfNode(node);
    if (type == "CONJUNCTION_AND" || type == "CONJUNCTION_OR") {
      return depth < kMaxConditionDepth
                 ? All(node.at("children"), type == "CONJUNCTION_AND", depth + 1)
                 : std::nullopt;
    }
    for (const auto& [name, symbol] : kPlanComparisons) {
      if (type == name) return CompareOne(node.at("left"), symbol, node.at("right"));
    }
    if (type == "COMPARE_BETWEEN") {
      return Joined(
          {CompareOne(node.at("input"), node.at("lower_inclusive").get<bool>() ? ">=" : ">",
                      node.at("lower")),
           CompareOne(node.at("input"), node.at("upper_inclusive").get<bool>() ? "<=" : "<",
                      node.at("upper"))},
          true);
    }
    if (type == "COMPARE_IN") {
      const std::span operands = node.at("children").get_ref<const PlanJson::array_t&>();
      return Compare(operands[0], "IN", operands.subspan(1));
    }
    if (type == "BOUND_REF" && node.at("index") >= columns_.size()) {
      const std::size_t mark = node.at("index").get<std::size_t>() - columns_.size();
      return mark < marks_.size() ? InList(*marks_[mark]) : std::nullopt;
    }
    const bool tests_null = type == "OPERATOR_IS_NULL" || type == "OPERATOR_IS_NOT_NULL";
    const Field* column = Column(tests_null ? node.at("children").at(0) : node);
    if (column == nullptr) return std::nullopt;
    const std::string name = expr::InBackticks(column->name);
    return tests_null ? name + (type == "OPERATOR_IS_NULL" ? " IS NULL" : " IS NOT NULL") : name;
  }

  const PlanJson& columns_;
  const Schema& schema_;
  /// In the order of their columns, which follow the scan's.
  std::vector<const PlanJson*> marks_;
};

/// For each scan, the condition at each of its places in the plan.
std::map<std::int64_t, std::vector<Condition>> ConditionsInPlan(
    const PlanJson& plan, const std::map<std::int64_t, const Schema*>& scans) {
  std::map<std::int64_t, std::vector<Condition>> conditions;
  // Each step, and the filter that sits on it.
  std::vector<std::pair<const PlanJson*, const PlanJson*>> waiting = {{&plan, nullptr}};
  while (!waiting.empty()) {
    const auto [node, filter] = waiting.back();
    waiting.pop_back();
    if (const auto children = node->find("children"); children != node->end()) {
      const PlanJson* above = IsMarkJoin(*node) ? filter : nullptr;
      if (TypeOfNode(*node) == "LOGICAL_FILTER") above = node;
      for (const PlanJson& child : *children)
        waiting.emplace_back(&child, std::exchange(above, nullptr));
    }
    if (TypeOfNode(*node) != "LOGICAL_GET" || node->at("name") != kScanFunction) continue;
    const auto scan = scans.find(node->at("parameters").at(0).at("value").get<std::int64_t>());
    if (scan == scans.end()) continue;
    const bool is_filtered = filter != nullptr && !node->contains("projection_ids");
    conditions[scan->first].push_back(is_filtered ? FilterTranslator(*filter, *node, *scan->second)
                                                        .All(filter->at("expressions"), true, 0)
                                                  : std::nullopt);
  }
  return conditions;
}

std::string PlanOf(Connection& connection, const std::string& sql) {
  std::string literal;
  for (const char c : sql) literal.append(c == '\'' ? 2 : 1, c);
  return connection.FirstRow(
      std::format("SELECT json_serialize_plan('{}', optimize := true, skip_null := true, "
                  "skip_empty := true)::VARCHAR",
                  literal))[0];
}

}  // namespace

std::map<std::int64_t, std::string> FiltersOfScans(
    Connection& connection, const std::string& sql,
    const std::map<std::int64_t, const Schema*>& scans) {
  std::map<std::int64_t, std::string> filters;
  try {
    const PlanJson answer = PlanJson::parse(PlanOf(connection, sql));
    if (answer.at("plans").size() != 1) return {};
    for (const auto& [number, conditions] : ConditionsInPlan(answer.at("plans").at(0), scans)) {
      if (auto either = Joined(conditions, false)) filters.emplace(number, *std::move(either));
    }
  } catch (const PlanJson::exception&) {
    return {};  // Not every plan can be written out, and reading all rows is always right.
  }
  return filters;
}

}  // namespace fluvial::sql
