#include "storage/hdfs/configuration.h"

#include <fcntl.h>

#include <cstdlib>
#include <ranges>

#include "base/environment.h"
#include "base/error.h"
#include "base/file_descriptor.h"
#include "base/text.h"
#include "storage/http/xml.h"

namespace fluvial {
namespace {

constexpr int kMaxHadoopIncludeDepth = 8;
constexpr int kMaxHadoopSubstitutions = 20;
constexpr std::size_t kMaxHadoopFileBytes = 16 << 20;

bool HadoopFileExists(const std::filesystem::path& file) {
  std::error_code error;
  // One that cannot be inspected counts, so that reading it says why.
  return std::filesystem::exists(file, error) || error;
}

pugi::xml_document ParseHadoopFile(const std::filesystem::path& file) {
  std::string text;
  text.resize_and_overwrite(kMaxHadoopFileBytes, [](char*, std::size_t size) { return size; });
  text.resize(FileDescriptor::Open(file, O_RDONLY | O_NONBLOCK).ReadAt(0, text));
  pugi::xml_document document = ParseXml(text);
  if (!document.document_element()) {
    Fail(ErrorCode::kInvalidArgument,
         "cannot read Hadoop's configuration {}: it is not well-formed XML. Correct it.",
         file.string());
  }
  return document;
}

std::string_view HadoopField(const pugi::xml_node& property, const char* name) {
  const pugi::xml_node element = property.child(name);
  return Trim(element.empty() ? property.attribute(name).value() : element.text().get());
}

}  // namespace

std::vector<std::string> HadoopItems(std::string_view text, char separator) {
  std::vector<std::string> items;
  for (const auto part : std::views::split(text, separator)) {
    if (const auto item = Trim(std::string_view(part)); !item.empty()) items.emplace_back(item);
  }
  return items;
}

HadoopConfiguration::HadoopConfiguration(const StorageSettings& settings)
    : options_(settings.hadoop_properties()) {
  const bool goes_by_home =
      !settings.Given(Setting::kHadoopConfFolder) &&
      (settings.Given(Setting::kHadoopHome) || !settings.Get(Setting::kHadoopConfFolder));
  const Setting source = goes_by_home ? Setting::kHadoopHome : Setting::kHadoopConfFolder;
  if (const auto named = settings.Get(source)) {
    const std::filesystem::path folder = goes_by_home ? *named + "/etc/hadoop" : *named;
    for (const char* name : {"core-site.xml", "hdfs-site.xml"}) {
      if (!HadoopFileExists(folder / name)) continue;
      Read(folder / name, 0);
      folder_ = folder;
    }
    if (folder_.empty() && settings.Given(source)) {
      Fail(ErrorCode::kInvalidArgument,
           "{} has neither core-site.xml nor hdfs-site.xml. Correct the storage option {}.",
           folder.string(), settings.NameOf(source));
    }
  }
  for (const auto& [name, value] : options_) properties_[name] = value;
}

void HadoopConfiguration::Read(const std::filesystem::path& file, int depth) {
  if (depth > kMaxHadoopIncludeDepth) {
    Fail(ErrorCode::kInvalidArgument,
         "cannot read Hadoop's configuration {}: its includes do not end. Correct them.",
         file.string());
  }
  const pugi::xml_document document = ParseHadoopFile(file);
  for (const pugi::xml_node& node : document.document_element().children()) {
    const std::string_view kind = node.name();
    if (kind == "property") {
      properties_[std::string(HadoopField(node, "name"))] = HadoopField(node, "value");
    } else if (kind == "include" || kind.ends_with(":include")) {
      std::string_view target = node.attribute("href").value();
      if (target.starts_with("file:")) target.remove_prefix(target.find(':') + 1);
      const std::filesystem::path included = file.parent_path() / target;
      const bool has_fallback = !node.find_child([](const pugi::xml_node& child) {
                                       return std::string_view(child.name()).ends_with("fallback");
                                     })
                                     .empty();
      if (!has_fallback || HadoopFileExists(included)) Read(included, depth + 1);
    }
  }
}

std::optional<std::string> HadoopConfiguration::Variable(const std::string& name) const {
  if (constexpr std::string_view kPrefix = "env."; name.starts_with(kPrefix)) {
    // As in a shell, A-b is b if A is unset, and A:-b also if it is empty.
    const std::size_t dash = name.find('-');
    std::string variable = name.substr(kPrefix.size(), dash - kPrefix.size());
    const bool replaces_empty = variable.ends_with(':');
    if (replaces_empty) variable.pop_back();
    const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe)
    if (value != nullptr && (*value != '\0' || !replaces_empty)) return value;
    if (dash == std::string::npos) return std::nullopt;
    return name.substr(dash + 1);
  }
  if (name == "user.name") return SystemUserName();
  const auto found = properties_.find(name);
  if (found == properties_.end()) return std::nullopt;
  return found->second;
}

std::optional<std::string> HadoopConfiguration::Get(const std::string& name) const {
  const auto found = properties_.find(name);
  if (found == properties_.end()) return std::nullopt;
  std::string value = found->second;
  for (int count = 0;; ++count) {
    const std::size_t start = value.rfind("${");
    const std::size_t end = value.find('}', start);
    if (end == std::string::npos) break;
    const std::string variable = value.substr(start + 2, end - start - 2);
    const auto replacement = Variable(variable);
    if (!replacement || count == kMaxHadoopSubstitutions) {
      Fail(ErrorCode::kInvalidArgument,
           "Hadoop's property {} uses the variable {}, which {}. Define it, or give the property "
           "as a storage option.",
           name, Quoted(variable), replacement ? "leads back to itself" : "has no value");
    }
    value.replace(start, end + 1 - start, *replacement);
  }
  if (value.empty()) return std::nullopt;
  return value;
}

std::vector<std::string> HadoopConfiguration::List(const std::string& name) const {
  return HadoopItems(Get(name).value_or(""));
}

std::vector<std::string> HadoopConfiguration::EndingsOf(const std::string& prefix) const {
  std::vector<std::string> endings;
  for (auto at = properties_.lower_bound(prefix);
       at != properties_.end() && at->first.starts_with(prefix); ++at)
    endings.push_back(at->first.substr(prefix.size()));
  return endings;
}

}  // namespace fluvial
