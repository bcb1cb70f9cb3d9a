#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace fluvial::formats {

/// For each reading that may be unexpected, such as "'NA' as null", the columns that had it.
using ValueNotes = std::map<std::string, std::set<std::string>>;

/// Passes notices on to the caller, up to a number that can still be read.
class Notices {
 public:
  explicit Notices(std::function<void(std::string_view)> listener)
      : listener_(std::move(listener)) {}

  void Add(const std::string& text);
  void Add(std::string_view file, const ValueNotes& notes);

 private:
  std::function<void(std::string_view)> listener_;
  int count_ = 0;
};

/// "'a', 'b' and 12 more".
std::string ListNames(const std::vector<std::string>& names);

}  // namespace fluvial::formats
