#include "base/uri.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace fluvial {
namespace {

bool IsAlphanumeric(unsigned char c) {
  return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

}  // namespace

std::string_view SchemeOf(std::string_view text) {
  const auto* end = std::ranges::find_if_not(
      text, [](char c) { return IsAlphanumeric(c) || c == '+' || c == '-' || c == '.'; });
  const auto length = static_cast<std::size_t>(end - text.begin());
  return text.substr(length).starts_with(":/") ? text.substr(0, length) : "";
}

std::string PercentEncode(std::string_view text, bool (*needs_escape)(unsigned char)) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (needs_escape(byte)) {
      encoded += {'%', kDigits[byte >> 4], kDigits[byte & 0x0F]};
    } else {
      encoded += c;
    }
  }
  return encoded;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (unsigned char escaped = 0; byte == '%' && i + 2 < text.size()) {
      const char* digits = text.data() + i + 1;
      if (std::from_chars(digits, digits + 2, escaped, 16).ptr == digits + 2) {
        byte = escaped;
        i += 2;
      }
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

std::string EncodeLogPath(std::string_view path) {
  return PercentEncode(path, [](unsigned char c) {
    return !IsAlphanumeric(c) && !std::string_view("-._~/=+").contains(static_cast<char>(c));
  });
}

std::string UriOf(std::string_view location) {
  const std::string_view scheme = SchemeOf(location);
  if (scheme.empty()) return "file:" + EncodeLogPath(location);
  const std::size_t path =
      std::min(location.find('/', scheme.size() + std::string_view("://").size()), location.size());
  return std::string(location.substr(0, path)) + EncodeLogPath(location.substr(path));
}

std::string DecodeLogPath(std::string_view path) {
  if (EqualsIgnoringCase(SchemeOf(path), "file")) {
    const std::string_view rest = path.substr(std::string_view("file:").size());
    for (const std::string_view host : {"///", "//localhost/"}) {
      if (rest.starts_with(host)) return PercentDecode(rest.substr(host.size() - 1));
    }
    if (!rest.starts_with("//")) return PercentDecode(rest);
  }
  return PercentDecode(path);
}

std::string ResolveLogPath(std::string_view folder, std::string_view path) {
  if (path.starts_with('/') || !SchemeOf(path).empty()) return DecodeLogPath(path);
  return std::string(folder) + "/" + PercentDecode(path);
}

std::string LocationOf(std::string_view text) {
  std::string location(EqualsIgnoringCase(SchemeOf(text), "file") ? DecodeLogPath(text) : text);
  if (location.empty() || location.contains('\0')) {
    Fail(ErrorCode::kInvalidArgument, "{} is no location for a table. Give a path.", Quoted(text));
  }
  if (location.starts_with("~/")) {
    Fail(ErrorCode::kInvalidArgument,
         "only a shell knows the ~ in {}. Write the home folder out, or ./~ for a folder of that "
         "name.",
         Quoted(text));
  }
  if (SchemeOf(location).empty()) {
    std::error_code error;
    std::filesystem::path path = std::filesystem::absolute(location, error);
    // Only the file system knows where ".." leads after a symbolic link.
    if (!error && location.contains("..")) path = std::filesystem::weakly_canonical(path, error);
    if (error) FailWithErrno(error.value(), "find", location);
    location = path.lexically_normal();
  }
  while (location.size() > 1 && location.ends_with('/')) location.pop_back();
  return location;
}

std::string_view ParentOf(std::string_view location) {
  const std::size_t slash = location.rfind('/');
  if (slash == std::string_view::npos || location == "/") return {};
  return location.substr(0, std::max<std::size_t>(slash, 1));
}

}  // namespace fluvial
