#include "protocol/partition_values.h"

#include "base/text.h"
#include "base/uri.h"

namespace fluvial {
namespace {

// File systems stop at 255 bytes. Values are read from the log, so a name may be cut.
constexpr std::size_t kMaxFolderNameBytes = 200;

std::string EscapeLikeHive(std::string_view text) {
  return PercentEncode(text, [](unsigned char c) {
    return c < 0x20 || c == 0x7F ||
           std::string_view(R"("#%'*/:=?\{[]^)").contains(static_cast<char>(c));
  });
}

}  // namespace

Value ParsePartitionValue(std::optional<std::string_view> text, const Field& column) {
  if (!text || text->empty()) return {};
  if (auto value = ParseValue(*text, column.type)) return *std::move(value);
  Fail(
      ErrorCode::kCorruptLog,
      "the log gives a file the value {} for the partition column {}, which is {}. Read an earlier "
      "version, or restore the log from a backup.",
      Quoted(*text), Quoted(column.name), ToString(column.type));
}

std::optional<std::string> FormatPartitionValue(const Value& value, const Field& column) {
  const bool is_time = column.type.kind == TypeKind::kDate || column.type.is_timestamp();
  if (is_time && !IsNull(value) &&
      !IsPortableTime(std::get<std::int64_t>(value), column.type.kind)) {
    Fail(ErrorCode::kInvalidValue,
         "the partition column {} has a value outside the years 1 to 9999, which other engines "
         "could not read. Correct it, or make it null.",
         Quoted(column.name));
  }
  std::string text = IsNull(value) ? "" : FormatValue(value, column.type);
  if (!IsValidUtf8(text)) {
    Fail(ErrorCode::kInvalidValue,
         "the binary partition column {} has the value {}, but the log holds only UTF-8. Partition "
         "by another column, or by this one as hexadecimal text.",
         Quoted(column.name), Quoted(text));
  }
  if (!text.empty()) return text;
  if (!column.nullable) {
    Fail(ErrorCode::kConstraintViolated,
         "the partition column {} is NOT NULL, but a row has an empty value, which Delta stores as "
         "null. Give every row a value.",
         Quoted(column.name));
  }
  return std::nullopt;
}

std::string PartitionFolder(const NullableStringMap& partition_values) {
  std::string folder;
  for (const auto& [column, value] : partition_values) {
    const std::string name = EscapeLikeHive(column) + "=" +
                             (value ? EscapeLikeHive(*value) : "__HIVE_DEFAULT_PARTITION__");
    std::size_t size = std::min(name.size(), kMaxFolderNameBytes);
    while (size < name.size() && size > kMaxFolderNameBytes - 3 && IsUtf8Continuation(name[size]))
      --size;
    folder.append(name, 0, size);
    // Azure and Windows drop a dot at the end of a name.
    if (folder.ends_with('.')) folder.replace(folder.size() - 1, 1, "%2E");
    folder += '/';
  }
  return folder;
}

}  // namespace fluvial
