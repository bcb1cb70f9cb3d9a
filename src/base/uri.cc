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

/// The URI is not shown, since what makes it wrong may be a secret.
std::string RemoteLocationOf(std::string_view uri) {
  const UriParts parts = SplitUri(uri);
  const std::string scheme = FoldCase(parts.scheme);
  // A secret key may hold a slash, so its @ can lie past what looks like the host.
  const std::string_view user = parts.authority.substr(0, parts.authority.rfind('@'));
  const bool has_port = ParseNumber<int>(user.substr(user.rfind(':') + 1)).has_value();
  const bool has_password =
      uri.contains('@') && user.contains(':') && (!has_port || parts.authority.contains('@'));
  if (has_password || uri.contains('?')) {
    Fail(ErrorCode::kInvalidArgument,
         "the {}:// location holds a password or a query. Give credentials as storage options, and "
         "write a ? in a name as %3F.",
         scheme);
  }
  // deltalake cuts these off, and Hadoop keeps them.
  if (uri.ends_with(' ') ||
      std::ranges::any_of(uri, [](unsigned char c) { return c < ' ' || c == '#'; })) {
    Fail(ErrorCode::kInvalidArgument,
         "{} has a #, a control character or a space at its end. Take that away, or escape it, as "
         "in %23 and %20.",
         Quoted(uri));
  }
  if (parts.authority.empty() && scheme != "hdfs") {
    Fail(ErrorCode::kInvalidArgument,
         "{} names no bucket, container or host. Write {}://NAME/PATH.", Quoted(uri), scheme);
  }
  std::string path = std::filesystem::path("/" + PercentDecode(parts.path)).lexically_normal();
  path.erase(0, path.find_first_not_of('/'));
  if (path.ends_with('/')) path.pop_back();
  return std::format("{}://{}{}{}", scheme, parts.authority, path.empty() ? "" : "/", path);
}

}  // namespace

std::string_view SchemeOf(std::string_view text) {
  const auto* end = std::ranges::find_if_not(
      text, [](char c) { return IsAlphanumeric(c) || c == '+' || c == '-' || c == '.'; });
  const auto length = static_cast<std::size_t>(end - text.begin());
  return text.substr(length).starts_with(":/") ? text.substr(0, length) : "";
}

UriParts SplitUri(std::string_view uri) {
  UriParts parts{.scheme = SchemeOf(uri)};
  std::string_view rest = uri.substr(parts.scheme.empty() ? 0 : parts.scheme.size() + 1);
  if (rest.starts_with("//")) {
    parts.authority = rest.substr(2, rest.find('/', 2) - 2);
    rest.remove_prefix(2 + parts.authority.size());
  }
  parts.path = rest.substr(rest.starts_with('/') ? 1 : 0);
  return parts;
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
  if (path.starts_with('/') && IsRemote(folder)) {
    const UriParts parts = SplitUri(folder);
    return std::format("{}://{}{}", parts.scheme, parts.authority, PercentDecode(path));
  }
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
  if (IsRemote(location)) return RemoteLocationOf(location);
  if (const std::string_view scheme = SchemeOf(Trim(text));
      !scheme.empty() && SchemeOf(text).empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "a space before {}:// would make it a local folder. Take the space away.", scheme);
  }
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(location, error);
  // Only the file system knows where ".." leads after a symbolic link.
  if (!error && location.contains("..")) path = std::filesystem::weakly_canonical(path, error);
  if (error) FailWithErrno(error.value(), "find", location);
  location = path.lexically_normal();
  while (location.size() > 1 && location.ends_with('/')) location.pop_back();
  return location;
}

std::string RealLocation(const std::string& location) {
  if (IsRemote(location)) return location;
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(location, error);
  return error ? location : real.native();
}

std::string_view ParentOf(std::string_view location) {
  const std::size_t slash = location.rfind('/');
  if (slash == std::string_view::npos || location == "/") return {};
  if (IsRemote(location) && SplitUri(location).path.empty()) return {};
  return location.substr(0, std::max<std::size_t>(slash, 1));
}

}  // namespace fluvial
