#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/settings.h"

namespace fluvial {

/// Hadoop's properties: those among the storage options, over those of core-site.xml and
/// hdfs-site.xml. Errors are kInvalidArgument.
class HadoopConfiguration {
 public:
  explicit HadoopConfiguration(const StorageSettings& settings);

  /// With `${property}` and `${env.VARIABLE}` replaced. An empty value is none.
  std::optional<std::string> Get(const std::string& name) const;

  /// The items of a value that has commas.
  std::vector<std::string> List(const std::string& name) const;

  /// What follows `prefix` in each name that starts with it.
  std::vector<std::string> EndingsOf(const std::string& prefix) const;

  bool IsOption(const std::string& name) const { return options_.contains(name); }

  /// Where files were read. Empty if there were none.
  const std::string& folder() const { return folder_; }

 private:
  void Read(const std::filesystem::path& file, int depth);
  std::optional<std::string> Variable(const std::string& name) const;

  std::map<std::string, std::string> options_;
  std::map<std::string, std::string> properties_;
  std::string folder_;
};

/// The parts between the separators that are not blank, trimmed.
std::vector<std::string> HadoopItems(std::string_view text, char separator = ',');

}  // namespace fluvial
