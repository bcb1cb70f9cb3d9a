#include "formats/read/name_index.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <utf8proc.h>

#include "base/text.h"
#include "formats/read/spelling.h"

namespace fluvial::formats {
namespace {

std::string LooseKey(std::string_view name) {
  name = TrimValue(name);
  utf8proc_uint8_t* composed = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name),
                   &composed, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, void (*)(void*)> owner(composed, std::free);
  std::string key =
      FoldCase(size > 0 ? std::string_view(reinterpret_cast<const char*>(composed), size) : name);
  std::ranges::replace(key, ' ', '_');
  return key;
}

}  // namespace

NameIndex::NameIndex(const Type& type) {
  for (int index = 0; index < std::ssize(type.children); ++index) {
    const std::string& name = type.children[index].name;
    AddExact(name, index);
    const auto [entry, is_new] = loose_.emplace(LooseKey(name), index);
    if (!is_new) entry->second = std::nullopt;
  }
}

void NameIndex::AddExact(std::string_view name, int index) {
  exact_.emplace(FoldCase(name), index);
}

std::optional<int> NameIndex::FindExact(std::string_view name) const {
  const auto found = exact_.find(FoldCase(name));
  if (found == exact_.end()) return std::nullopt;
  return found->second;
}

std::optional<int> NameIndex::Find(std::string_view name) const {
  if (const auto exact = FindExact(name)) return exact;
  const auto found = loose_.find(LooseKey(name));
  return found == loose_.end() ? std::nullopt : found->second;
}

}  // namespace fluvial::formats
