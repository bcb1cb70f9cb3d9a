#include "storage/http/message.h"

#include <curl/curl.h>

#include "base/calendar.h"
#include "base/uri.h"

namespace fluvial {
namespace {

bool IsReservedInUrl(unsigned char c) {
  const bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
  return !is_letter && (c < '0' || c > '9') && c != '-' && c != '.' && c != '_' && c != '~';
}

}  // namespace

std::string EscapeUrlPart(std::string_view text) { return PercentEncode(text, IsReservedInUrl); }

std::string EscapeUrlPath(std::string_view path) {
  return PercentEncode(path, [](unsigned char c) { return c != '/' && IsReservedInUrl(c); });
}

std::string QueryString(const std::map<std::string, std::string>& parameters) {
  std::string query;
  for (const auto& [name, value] : parameters) {
    query +=
        std::format("{}{}={}", query.empty() ? "" : "&", EscapeUrlPart(name), EscapeUrlPart(value));
  }
  return query;
}

std::string OriginOf(std::string_view url) {
  const UriParts parts = SplitUri(url.substr(0, url.find_first_of("?#")));
  return std::format("{}://{}", parts.scheme,
                     parts.authority.substr(parts.authority.rfind('@') + 1));
}

std::optional<std::int64_t> ParseServerTime(std::string_view text) {
  if (const auto time = ParseDateTime(text))
    return FloorDivide(time->utc_micros(), kMicrosPerMilli);
  const std::int64_t seconds = curl_getdate(std::string(text).c_str(), nullptr);
  if (seconds < 0) return std::nullopt;
  return seconds * 1000;
}

}  // namespace fluvial
