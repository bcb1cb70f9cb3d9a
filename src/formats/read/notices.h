#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace fluvial::formats {

/// Passes notices on to the caller, up to a number that can still be read.
class Notices {
 public:
  explicit Notices(std::function<void(std::string_view)> listener)
      : listener_(std::move(listener)) {}

  void Add(const std::string& text);

 private:
  std::function<void(std::string_view)> listener_;
  int count_ = 0;
};

/// "'a', 'b' and 12 more".
std::string ListNames(const std::vector<std::string>& names);

}  // namespace fluvial::formats
