#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>

namespace fluvial {

/// Has no root element unless all of `text` is well formed. Text of spaces alone is kept.
inline pugi::xml_document ParseXml(std::string_view text) {
  pugi::xml_document document;
  constexpr unsigned kOptions =
      (pugi::parse_default | pugi::parse_ws_pcdata_single) & ~pugi::parse_eol;
  if (!document.load_buffer(text.data(), text.size(), kOptions)) document.reset();
  return document;
}

/// `text` as the content of an element.
std::string EscapeXml(std::string_view text);

}  // namespace fluvial
