#include "formats/read/column_plan.h"

#include <utility>

#include "base/text.h"
#include "formats/read/type_names.h"
#include "protocol/arrow_types.h"

namespace fluvial::formats {

void RequireFewColumns(std::int64_t count) {
  if (count <= kMaxColumns) return;
  Fail(ErrorCode::kLimitExceeded,
       "there are more than {} columns. Use fewer; if a JSON object's keys are data, give its "
       "column --type COLUMN=variant or --type 'COLUMN=map<string,string>'.",
       kMaxColumns);
}

std::string ChildPath(const std::string& parent, const std::string& name) {
  return parent.empty() ? name : parent + "." + name;
}

ColumnPlan::ColumnPlan(const Field& planned, const FileSpellings& spellings, std::string full_name)
    : field(&planned),
      path(std::move(full_name)),
      arrow_type(ToArrowType(planned.type)),
      spelling(spellings.usual) {
  if (const auto own = spellings.by_path.find(FoldCase(path)); own != spellings.by_path.end()) {
    spelling = own->second;
  }
  if (planned.type.kind == TypeKind::kStruct) names = NameIndex(planned.type);
  children.reserve(planned.type.children.size());
  for (const Field& child : planned.type.children) {
    children.emplace_back(child, spellings, ChildPath(path, child.name));
  }
}

void ColumnPlan::SetOrigin(TypeOrigin from) {
  origin = from;
  for (ColumnPlan& child : children) child.SetOrigin(from);
}

void ColumnPlan::SetInExcerpt() {
  is_in_excerpt = true;
  for (ColumnPlan& child : children) child.SetInExcerpt();
}

void ColumnPlan::TakeOrigins(const ColumnPlan* known,
                             const std::map<std::string, std::string>& column_types) {
  if (!path.empty() && FindChosenType(column_types, path)) return SetOrigin(TypeOrigin::kUser);
  if (known != nullptr && known->field->type.kind != field->type.kind) known = nullptr;
  if (known != nullptr) origin = known->origin;
  for (int i = 0; i < std::ssize(children); ++i) {
    std::optional<int> index;
    if (known != nullptr) {
      index = field->type.kind == TypeKind::kStruct
                  ? known->names.FindExact(children[i].field->name)
                  : i;
    }
    children[i].TakeOrigins(index ? &known->children[*index] : nullptr, column_types);
  }
}

}  // namespace fluvial::formats
