#include "storage/s3/profiles.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/uri.h"
#include "storage/auth/issuer.h"
#include "storage/auth/program.h"

namespace fluvial {
namespace {

using AwsSections = std::vector<std::pair<std::string, AwsSection>>;

/// As in AWS's CLI, a comment takes a whole line, and a deeper indent continues a value.
AwsSections ParseAwsFile(std::string_view text, const std::string& path) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  AwsSections sections;
  std::string key;
  std::size_t key_indent = 0;
  int number = 0;
  for (const auto range : std::views::split(text, '\n')) {
    ++number;
    const std::string_view whole(range);
    const std::string_view line = Trim(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const std::size_t indent = whole.find_first_not_of(" \t");
    const bool continues = !key.empty() && indent > key_indent;
    if (continues && !sections.back().second.values[key].empty()) {
      sections.back().second.values[key] += std::format("\n{}", line);
      continue;
    }
    if (!continues && line.starts_with('[') && line.contains(']')) {
      sections.emplace_back(Trim(line.substr(1, line.find(']') - 1)), AwsSection());
      key.clear();
      continue;
    }
    const std::size_t sign = line.find_first_of("=:");
    if (sections.empty() || sign == 0 || sign == std::string_view::npos) {
      Fail(ErrorCode::kNotAuthenticated,
           "line {} of {} is neither a [section] nor a key = value in one. Correct it.", number,
           path);
    }
    const std::string name = FoldCase(Trim(line.substr(0, sign)));
    sections.back().second.values[continues ? std::format("{}.{}", key, name) : name] =
        Trim(line.substr(sign + 1));
    if (!continues) {
      key = name;
      key_indent = indent;
    }
  }
  return sections;
}

AwsSections ReadAwsFile(const StorageSettings& settings, Setting setting, const std::string& path) {
  const auto text = ReadCredentialFile(path, path);
  if (!text && settings.Given(setting)) {
    Fail(ErrorCode::kNotAuthenticated, "the file that {} names does not exist. Check the path.",
         settings.NameOf(setting));
  }
  return ParseAwsFile(text.value_or(""), path);
}

}  // namespace

std::string CheckedAwsUrl(std::string url, std::string_view name) {
  while (url.ends_with('/')) url.pop_back();
  const bool is_plain =
      std::ranges::all_of(url, [](char c) { return c > ' ' && c != '?' && c != '#' && c != '@'; });
  const UriParts parts = SplitUri(url);
  if ((parts.scheme != "http" && parts.scheme != "https") || parts.authority.empty() || !is_plain) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot be used. Give an address such as https://host:9000, with no password or query.",
         name);
  }
  return url;
}

std::optional<std::string> AwsSection::Get(const std::string& key) const {
  const auto found = values.find(key);
  if (found == values.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::optional<std::string> AwsProfile::Get(const std::string& key) const {
  return in_credentials_file.Get(key).or_else([&] { return in_config_file.Get(key); });
}

std::string AwsProfile::Title() const { return "the profile " + Quoted(name); }

AwsProfiles::AwsProfiles(const StorageSettings& settings) {
  const std::string config =
      ExpandHome(settings.Get(Setting::kAwsConfigFile).value_or("~/.aws/config"));
  const std::string credentials =
      ExpandHome(settings.Get(Setting::kAwsCredentialsFile).value_or("~/.aws/credentials"));
  files_ = std::format("{} or {}", credentials, config);
  for (auto& [title, section] : ReadAwsFile(settings, Setting::kAwsConfigFile, config)) {
    const auto words = SplitCommand(title == "default" ? "profile default" : title);
    if (!words || words->size() != 2) continue;
    if (words->front() == "profile") {
      profiles_[words->back()].in_config_file = std::move(section);
    } else if (words->front() == "sso-session") {
      sso_sessions_[words->back()] = std::move(section);
    } else if (words->front() == "services") {
      services_[words->back()] = std::move(section);
    }
  }
  for (auto& [title, section] : ReadAwsFile(settings, Setting::kAwsCredentialsFile, credentials))
    profiles_[title].in_credentials_file = std::move(section);
  for (auto& [name, profile] : profiles_) profile.name = name;

  const auto named = settings.Get(Setting::kAwsProfile);
  chosen_.name = named.value_or("default");
  if (const AwsProfile* found = Find(chosen_.name)) {
    chosen_ = *found;
  } else if (named) {
    Fail(ErrorCode::kNotAuthenticated, "{}, which {} names, is not in {}. Add it, or name another.",
         chosen_.Title(), settings.NameOf(Setting::kAwsProfile), files_);
  }
  ignores_endpoints_ =
      settings.Flag(Setting::kAwsIgnoreEndpoints)
          .value_or(FoldCase(chosen_.Get("ignore_configured_endpoint_urls").value_or("")) ==
                    "true");
}

const AwsProfile* AwsProfiles::Find(const std::string& name) const {
  return profiles_.contains(name) ? &profiles_.at(name) : nullptr;
}

const AwsSection* AwsProfiles::FindSsoSession(const std::string& name) const {
  return sso_sessions_.contains(name) ? &sso_sessions_.at(name) : nullptr;
}

std::optional<std::string> AwsProfiles::EndpointOf(const std::string& service) const {
  if (ignores_endpoints_) return std::nullopt;
  if (const auto name = chosen_.Get("services")) {
    if (!services_.contains(*name)) {
      Fail(ErrorCode::kNotAuthenticated,
           "{} names the services {}, but the config file has no such section. Add it.",
           chosen_.Title(), Quoted(*name));
    }
    if (auto url = services_.at(*name).Get(service + ".endpoint_url"))
      return CheckedAwsUrl(*url, "the endpoint_url of the services " + Quoted(*name));
  }
  return Url("endpoint_url");
}

std::optional<std::string> AwsProfiles::Url(const std::string& key) const {
  const auto url = chosen_.Get(key);
  if (!url) return std::nullopt;
  return CheckedAwsUrl(*url, std::format("the {} of {}", key, chosen_.Title()));
}

}  // namespace fluvial
