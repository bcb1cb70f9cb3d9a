# Writes a source file with the files of src/server/web in it, for server/web_files.h.
file(GLOB web_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/server/web/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files})
set(web_cases "")
foreach(web_file IN LISTS web_files)
  cmake_path(GET web_file FILENAME web_name)
  file(READ ${web_file} web_text)
  string(APPEND web_cases "  if (name == \"${web_name}\") return R\"~web~(${web_text})~web~\";\n")
endforeach()
set(web_source ${PROJECT_BINARY_DIR}/generated/web_files.cc)
file(CONFIGURE OUTPUT ${web_source} @ONLY CONTENT [[
#include "server/web_files.h"

std::optional<std::string_view> fluvial::server::WebFile(std::string_view name) {
@web_cases@  return std::nullopt;
}
]])
