#include "formats/read/notices.h"

#include <format>
#include <ranges>

#include "base/text.h"

namespace fluvial::formats {
namespace {

constexpr int kMaxNotices = 30;
constexpr std::size_t kMaxListedNames = 8;

}  // namespace

void Notices::Add(const std::string& text) {
  if (!listener_ || count_ > kMaxNotices) return;
  listener_(count_++ < kMaxNotices ? text : "further notes about the files are left out.");
}

void Notices::Add(std::string_view file, const ValueNotes& notes) {
  for (const auto& [reading, columns] : notes) {
    Add(std::format("{}: read {} in {}.", file, reading,
                    ListNames({columns.begin(), columns.end()})));
  }
}

std::string ListNames(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names | std::views::take(kMaxListedNames)) {
    quoted.push_back(Quoted(name));
  }
  if (quoted.size() == names.size()) return Join(quoted);
  return std::format("{} and {} more", Join(quoted), names.size() - quoted.size());
}

}  // namespace fluvial::formats
