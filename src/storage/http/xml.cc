#include "storage/http/xml.h"

#include <format>

namespace fluvial {

std::string EscapeXml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    // A parser would turn a bare carriage return into a line feed.
    if (std::string_view("&<>\"'\r\n\t").contains(c)) {
      escaped += std::format("&#{};", int{c});
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace fluvial
