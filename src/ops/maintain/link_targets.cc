#include "ops/maintain/link_targets.h"

namespace fluvial {

LinkTargets::LinkTargets(const TableContext& context)
    : real_table_(context.is_remote() ? "" : RealLocation(context.location) + "/") {}

void LinkTargets::Follow(const std::string& location) {
  if (real_table_.empty() || IsRemote(location)) return;
  if (const std::string real = RealLocation(location); real.starts_with(real_table_))
    paths_.insert(real.substr(real_table_.size()));
}

bool LinkTargets::Covers(std::string_view path) const {
  for (; path.contains('/'); path = path.substr(0, path.rfind('/'))) {
    if (paths_.contains(path)) return true;
  }
  return paths_.contains(path);
}

}  // namespace fluvial
