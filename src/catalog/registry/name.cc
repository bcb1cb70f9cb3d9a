#include "catalog/registry/name.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace fluvial::catalog {
namespace {

/// A folder of that name, with a number after it, fits every file system.
constexpr std::size_t kMaxNameBytes = 240;

bool IsBarredFromNames(unsigned char c) {
  return c < ' ' || c == 0x7F || std::string_view("./\\:`").contains(static_cast<char>(c));
}

}  // namespace

Name Name::Parse(std::string_view text, std::string_view schema) {
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return {std::string(schema), NamePart(text)};
  if (text.substr(point + 1).contains('.')) {
    Fail(ErrorCode::kInvalidArgument,
         "the name {} has too many parts. Write TABLE or SCHEMA.TABLE.", Quoted(text));
  }
  return {NamePart(text.substr(0, point)), NamePart(text.substr(point + 1))};
}

std::string NamePart(std::string_view text) {
  if (text.empty() || Trim(text) != text || !IsValidUtf8(text) ||
      std::ranges::any_of(text, IsBarredFromNames)) {
    Fail(
        ErrorCode::kInvalidArgument,
        "{} cannot be a name in a catalog. Give text without . / \\ : ` or control characters, and "
        "with no space at either end.",
        Quoted(text));
  }
  std::string folded = FoldCase(text);
  if (folded.size() > kMaxNameBytes) {
    Fail(ErrorCode::kLimitExceeded, "the name {} has over {} bytes. Shorten it.", Quoted(text),
         kMaxNameBytes);
  }
  return folded;
}

std::string NamePartOfFolder(std::string_view folder) {
  std::string name(Trim(folder));
  std::ranges::replace_if(name, IsBarredFromNames, '_');
  return NamePart(name);
}

std::string NewSchemaName(std::string_view text) {
  std::string name = NamePart(text);
  if (std::ranges::contains(std::array{"delta", "csv", "json", "parquet", kInformationSchema},
                            name)) {
    Fail(ErrorCode::kInvalidArgument, "SQL keeps the name {} for itself. Give the schema another.",
         Quoted(name));
  }
  return name;
}

}  // namespace fluvial::catalog
