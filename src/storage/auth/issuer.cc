#include "storage/auth/issuer.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/file_descriptor.h"
#include "base/text.h"

namespace fluvial {
namespace {

constexpr int kTriesOfIssuer = 4;
constexpr std::size_t kMaxRefusalCharacters = 400;
constexpr std::size_t kMaxCredentialFileBytes = 16 << 20;

void HideSecret(std::string_view secret, std::string& text) {
  constexpr std::string_view kMask = "***";
  if (secret.empty()) return;
  for (std::size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += kMask.size())
    text.replace(at, secret.size(), kMask);
}

}  // namespace

HttpResponse AskIssuer(HttpClient& client, const HttpRequest& request, std::string_view issuer,
                       bool (*is_transient)(const HttpResponse&)) {
  int tries = 0;
  const auto attempt = [&] {
    ++tries;
    try {
      return client.SendOnce(request);
    } catch (TransportError& error) {
      error.may_pass &= tries < kTriesOfIssuer;
      throw;
    }
  };
  try {
    return client.Retrying(attempt, [&](const HttpResponse& response) {
      return tries < kTriesOfIssuer && is_transient(response);
    });
  } catch (const Error& error) {
    Fail(ErrorCode::kNotAuthenticated, "cannot get credentials from {}: {}", issuer, error.what());
  }
}

std::string DescribeRefusal(int status, std::string_view code, std::string_view detail,
                            const std::vector<std::string>& secrets) {
  std::string text =
      std::format("{}{}{}", code, code.empty() || detail.empty() ? "" : ": ", detail);
  for (const std::string& secret : secrets) {
    HideSecret(secret, text);
    HideSecret(EscapeUrlPart(secret), text);
  }
  text.erase(std::ranges::find_if(text, [](unsigned char c) { return c < ' '; }), text.end());
  text = IsValidUtf8(text) ? std::string(Trim(Utf8Prefix(text, kMaxRefusalCharacters))) : "";
  if (text.ends_with('.')) text.pop_back();
  return std::format("status {}{}{}", status, text.empty() ? "" : ", ", text);
}

nlohmann::json ParseIssuedJson(std::string_view text) {
  auto json = nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object()) return nlohmann::json::object();
  return json;
}

std::string TextMember(const nlohmann::json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::optional<std::int64_t> CountMember(const nlohmann::json& object, const char* name) {
  const auto found = object.find(name);
  if (found == object.end() || !found->is_number()) return std::nullopt;
  const auto number = found->get<double>();
  if (number < 0 || number > 1e15) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

std::optional<std::string> ReadCredentialFile(const std::string& path, std::string_view name) {
  const auto fail = [&](int error) {
    Fail(ErrorCode::kNotAuthenticated, "cannot read {}: {}. Check the file and its permissions.",
         name, std::generic_category().message(error));
  };
  // A home folder that is closed to this user, as in many containers, holds nothing of theirs.
  if (struct stat status{}; stat(path.c_str(), &status) != 0) return std::nullopt;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail(errno);
  const FileDescriptor file(descriptor, path);
  std::string text;
  std::array<char, 4096> buffer{};
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()))) {
    if (count < 0) fail(errno);
    if (text.size() > kMaxCredentialFileBytes) fail(EFBIG);
    text.append(buffer.data(), count);
  }
  return text;
}

std::string ReadTokenFile(const std::string& path, std::string_view name) {
  const auto text = ReadCredentialFile(path, std::format("the file that {} names", name));
  if (!text || Trim(*text).empty()) {
    Fail(ErrorCode::kNotAuthenticated, "the file that {} names {}. Check the path.", name,
         text ? "is empty" : "does not exist");
  }
  return std::string(Trim(*text));
}

std::string ExpandHome(const std::string& path) {
  if (!path.starts_with("~/")) return path;
  if (const char* home = std::getenv("HOME")) return home + path.substr(1);
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir + path.substr(1) : path;
}

}  // namespace fluvial
