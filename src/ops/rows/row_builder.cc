#include "ops/rows/row_builder.h"

#include <arrow/array/util.h>

#include "base/error.h"
#include "base/text.h"
#include "expr/access.h"
#include "expr/logic.h"
#include "protocol/arrow_types.h"
#include "protocol/column_metadata.h"

namespace fluvial {
namespace {

using expr::NodePtr;

NodePtr StructOf(const Type& type, expr::Nodes fields) {
  expr::Kernel kernel = [arrow_type = ToArrowType(type)](expr::Arrays arrays) -> ArrayPtr {
    const std::int64_t rows = expr::RowCount(arrays);
    arrow::ArrayVector children;
    for (const ArrayPtr& array : arrays) children.push_back(expr::Expand(array, rows));
    return std::make_shared<arrow::StructArray>(arrow_type, rows, children);
  };
  return expr::MakeNode({.type = type, .operands = std::move(fields), .kernel = std::move(kernel)});
}

NodePtr Assigned(const NodePtr& value, const Field& field, bool allows_missing,
                 expr::AssignmentRules conversion = {}) {
  return expr::MakeAssignment(
      value, field,
      allows_missing ? expr::FieldMatching::kByNameOrNull : expr::FieldMatching::kByName,
      conversion);
}

bool LacksFields(const Type& value, const Type& column) {
  return value.kind == TypeKind::kStruct && column.kind == TypeKind::kStruct &&
         std::ranges::any_of(column.children, [&](const Field& field) {
           const auto index = value.Find(field.name);
           return !index || LacksFields(value.children[*index].type, field.type);
         });
}

/// `value` in the field's type, with what its structs lack taken from `old`.
NodePtr Overlaid(const NodePtr& value, const NodePtr& old, const Field& field,
                 expr::AssignmentRules conversion) {
  NodePtr whole = Assigned(value, field, true, conversion);
  if (!LacksFields(value->type, field.type)) return whole;
  expr::Nodes fields;
  for (const Field& child : field.type.children) {
    const NodePtr kept = expr::MakeMember(old, child.name);
    fields.push_back(value->type.Find(child.name)
                         ? Overlaid(expr::MakeMember(value, child.name), kept, child, conversion)
                         : kept);
  }
  const NodePtr choice =
      expr::MakeCase({expr::MakeIsNull(old), whole, StructOf(field.type, std::move(fields))});
  return Assigned(choice, field, false);
}

/// The values that a clause gives, by the path of their column or field.
class AssignmentPlan {
 public:
  AssignmentPlan(const RowBuilder::Spec& spec, const Scope& scope)
      : spec_(spec), scope_(scope), table_(spec.table->schema) {
    for (const Assignment& assignment : spec.set) Add(assignment);
    if (spec.set.empty()) AddAllOfSource();
  }

  bool Sets(int column) const { return SetsWithin({column}); }

  /// Null if it is for the table to supply.
  NodePtr ValueOf(int column) const { return ValueAt({column}, Old(column)); }

 private:
  NodePtr Old(int column) const {
    return spec_.inserts ? expr::MakeLiteral(table_.children[column].type)
                         : expr::MakeColumn(scope_.schema(), column);
  }

  bool SetsWithin(const ColumnPath& path) const {
    const auto next = values_.lower_bound(path);
    return next != values_.end() && std::ranges::mismatch(path, next->first).in1 == path.end();
  }

  NodePtr ValueAt(const ColumnPath& path, const NodePtr& old) const {
    if (const auto given = values_.find(path); given != values_.end()) return given->second;
    if (!SetsWithin(path)) return old;
    const Type& type = FieldAt(table_, path).type;
    expr::Nodes fields;
    ColumnPath inner = path;
    for (inner.push_back(0); inner.back() < std::ssize(type.children); ++inner.back())
      fields.push_back(ValueAt(inner, expr::MakeMember(old, type.children[inner.back()].name)));
    return StructOf(type, std::move(fields));
  }

  void Add(const Assignment& assignment) {
    const ColumnPath path =
        RequirePath(table_, AssignedNames(assignment.column, table_, scope_.target_alias()));
    bool overlaps = SetsWithin(path);
    for (ColumnPath outer = path; outer.pop_back(), !outer.empty();) {
      overlaps |= values_.contains(outer);
      if (FieldAt(table_, outer).type.kind == TypeKind::kStruct) continue;
      Fail(ErrorCode::kInvalidArgument,
           "cannot set {}, which lies in an array or a map. Set that as a whole.",
           Quoted(assignment.column));
    }
    if (overlaps)
      Fail(ErrorCode::kInvalidArgument,
           "{} is set twice, by itself or as part of a struct. Set it once.",
           Quoted(assignment.column));
    const Field& field = FieldAt(table_, path);
    if (!IsDefaultKeyword(assignment.value)) {
      values_[path] = Assigned(scope_.Bind(assignment.value, spec_.sides).node(), field,
                               spec_.allows_missing, spec_.conversion);
    } else if (IsComputedByTable(field)) {
      values_[path] = nullptr;
    } else {
      const auto value = DefaultValue(field, scope_.expressions());
      values_[path] = value ? value->node() : expr::MakeLiteral(field.type);
    }
  }

  void AddAllOfSource() {
    std::set<int> left_out;
    for (const std::string& name : spec_.except) {
      if (table_.Find(name) || !scope_.source().Find(name))
        left_out.insert(RequireColumn(table_, name));
    }
    for (int i = 0; i < std::ssize(table_.children); ++i) {
      const Field& column = table_.children[i];
      const auto source = scope_.source().Find(column.name);
      if (left_out.contains(i)) continue;
      if (source) {
        const NodePtr value = expr::MakeColumn(scope_.schema(), scope_.target_columns() + *source);
        values_[{i}] = spec_.allows_missing && !spec_.inserts
                           ? Overlaid(value, Old(i), column, spec_.conversion)
                           : Assigned(value, column, spec_.allows_missing, spec_.conversion);
      } else if (!spec_.allows_missing && !IsComputedByTable(column)) {
        Fail(ErrorCode::kSchemaMismatch,
             "the source has no column {}, which * takes from it. Add it to the source, or name "
             "the columns to set.",
             Quoted(column.name));
      }
    }
  }

  const RowBuilder::Spec& spec_;
  const Scope& scope_;
  const Schema& table_;
  std::map<ColumnPath, NodePtr> values_;
};

}  // namespace

ColumnNames AssignedNames(const std::string& column, const Schema& table,
                          const std::optional<std::string>& alias) {
  ColumnNames names = ParseColumnNames(column, table);
  const bool has_alias = names.size() > 1 && alias && EqualsIgnoringCase(names[0], *alias);
  if (has_alias && (table.Find(names[1]) || !table.Find(names[0]))) names.erase(names.begin());
  return names;
}

bool IsDefaultKeyword(std::string_view value) { return EqualsIgnoringCase(Trim(value), "DEFAULT"); }

expr::AssignmentRules ConversionFor(bool convert_values, bool null_on_failed_cast) {
  return {convert_values ? expr::Casts::kSparkElseExact : expr::Casts::kSpark,
          null_on_failed_cast ? expr::OnBadValue::kNull : expr::OnBadValue::kFail};
}

RowBuilder::RowBuilder(const Spec& spec, const Scope& scope)
    : stored_(WithRowIds(spec.table)), stored_schema_(ToArrowSchema(stored_->schema)) {
  const AssignmentPlan plan(spec, scope);
  RowIntake::Spec intake{spec.table, scope.expressions()};
  arrow::FieldVector fields;
  std::set<int> read;
  for (int i = 0; i < stored_->visible_columns(); ++i) {
    const Field& column = spec.table->schema.children[i];
    if (plan.Sets(i) && !spec.inserts && IdentityColumn::Of(column)) {
      Fail(ErrorCode::kSchemaMismatch,
           "the identity column {} cannot be updated. Leave it out, as with SET * EXCEPT ({}).",
           Quoted(column.name), NamesToSql({column.name}));
    }
    if (!plan.Sets(i)) {
      if (spec.inserts || column.metadata.contains(column_key::kGeneration)) continue;
      intake.unchanged_columns.push_back(i);
    }
    const NodePtr value = plan.ValueOf(i);
    if (!value) continue;
    read.insert_range(values_.emplace_back(value).columns());
    fields.push_back(ToArrowField(column));
  }
  if (stored_->has_row_ids && !spec.inserts) read.insert(stored_->visible_columns());
  columns_.assign(read.begin(), read.end());
  value_schema_ = arrow::schema(std::move(fields));
  intake_ = std::make_unique<RowIntake>(std::move(intake), *value_schema_);
}

BatchPtr RowBuilder::Update(const arrow::RecordBatch& rows) const {
  return Stored(
      *Evaluate(rows),
      stored_->has_row_ids
          ? rows.GetColumnByName(stored_->schema.children[stored_->visible_columns()].name)
          : nullptr);
}

BatchPtr RowBuilder::Insert(const arrow::RecordBatch& rows, IdentityNumbers& numbers) const {
  return Stored(*intake_->Number(Evaluate(rows), numbers), nullptr);
}

BatchPtr RowBuilder::Evaluate(const arrow::RecordBatch& rows) const {
  std::vector<ArrayPtr> columns;
  columns.reserve(values_.size());
  for (const expr::BoundExpression& value : values_) columns.push_back(value.Evaluate(rows));
  return arrow::RecordBatch::Make(value_schema_, rows.num_rows(), std::move(columns));
}

BatchPtr RowBuilder::Stored(const arrow::RecordBatch& values, const ArrayPtr& row_ids) const {
  std::vector<ArrayPtr> columns = intake_->Complete(values)->columns();
  if (stored_->has_row_ids) {
    const ArrayPtr unassigned = Unwrap(arrow::MakeArrayOfNull(arrow::int64(), values.num_rows()));
    columns.push_back(row_ids ? row_ids : unassigned);
    columns.push_back(unassigned);
  }
  return arrow::RecordBatch::Make(stored_schema_, values.num_rows(), std::move(columns));
}

}  // namespace fluvial
