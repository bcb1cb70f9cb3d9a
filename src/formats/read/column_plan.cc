#include "formats/read/column_plan.h"

#include <utility>

#include "base/text.h"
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

}  // namespace fluvial::formats
