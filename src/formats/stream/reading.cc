#include "formats/stream/reading.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/read/csv_layout.h"

namespace fluvial::formats {
namespace {

// By the values of DecimalMark and DateOrder.
constexpr auto kMarkNames = std::to_array<std::string_view>({"", "assumedPoint", "point", "comma"});
constexpr auto kOrderNames = std::to_array<std::string_view>({"dmy", "mdy", "ymd"});

template <typename Value>
std::optional<Value> NamedMember(const Json& stored, std::string_view key,
                                 std::span<const std::string_view> names) {
  const auto name = OptionalMember<std::string>(stored, key);
  if (!name) return std::nullopt;
  const auto found = std::ranges::find(names, *name);
  if (found == names.end())
    Fail(ErrorCode::kCorruptLog, "the field '{}' has the unknown value {}", key, Quoted(*name));
  return static_cast<Value>(found - names.begin());
}

std::optional<char> CharacterMember(const Json& stored, std::string_view key) {
  return OptionalMember<std::string>(stored, key).transform([](const std::string& text) {
    return text[0];
  });
}

void RequireSameReading(bool is_same, std::string_view name, std::string_view how,
                        std::string_view flag) {
  if (is_same) return;
  Fail(ErrorCode::kInvalidArgument,
       "the rows that the table has of {} were read {}, and the rest must be read alike. Leave out "
       "{}, or if those rows are wrong, delete them and start anew with another --app-id.",
       name, how, flag);
}

void ResumeSpelling(const Json& stored, std::string_view name, Reading& reading) {
  RunningSpelling& spelling = reading.spelling;
  if (const auto mark = NamedMember<DecimalMark>(stored, "decimalMark", kMarkNames)) {
    const bool is_comma = mark == DecimalMark::kComma;
    RequireSameReading(reading.options.decimal_mark != (is_comma ? '.' : ','), name,
                       is_comma ? "with a decimal comma" : "with a decimal point",
                       is_comma ? "--decimal-point" : "--decimal-comma");
    spelling.mark = std::max(spelling.mark, *mark);
  }
  if (const auto order = NamedMember<DateOrder>(stored, "dateOrder", kOrderNames)) {
    RequireSameReading(spelling.date_order.value_or(*order) == *order, name,
                       std::format("with dates as {}", kOrderNames[std::to_underlying(*order)]),
                       "--date-order");
    spelling.date_order = order;
    if (FindMember(stored, "twoDigitYears") != nullptr) reading.options.date_order = order;
  }
}

void ResumeCsv(const Json& stored, std::string_view name, Reading& reading) {
  const auto has = [&](std::string_view key) { return FindMember(stored, key) != nullptr; };
  ReadFileOptions& options = reading.options;
  const char delimiter = CharacterMember(stored, "delimiter").value_or(',');
  const auto skipped = RequiredMember<std::int64_t>(stored, "skipRows");
  const auto escape = CharacterMember(stored, "escape");
  RequireSameReading(options.delimiter.value_or(delimiter) == delimiter, name,
                     "split at " + DescribeDelimiter(delimiter), "--delimiter");
  RequireSameReading(options.header || has("noHeader"), name, "under a header", "--no-header");
  RequireSameReading(options.skip_rows <= skipped, name, std::format("from line {}", skipped + 1),
                     "--skip-rows");
  RequireSameReading(!escape || options.escape.value_or(*escape) == *escape, name,
                     "with another escape", "--escape");
  options.delimiter = delimiter;
  options.skip_rows = skipped;
  options.skip_after_header = 0;
  if (escape) options.escape = escape;
  options.header = !has("noHeader");
  options.quoting &= !has("noQuotes");
  options.trim |= has("trim");
  options.keep_empty_rows |= has("keepEmptyRows");
  reading.quotes_everything = has("quotesEverything");
  reading.first_row_end = RequiredMember<std::int64_t>(stored, "firstRowEnd");
}

}  // namespace

Reading Reading::Anew(const ReadFileOptions& options) {
  if (options.skip_footer > 0) {
    Fail(ErrorCode::kInvalidArgument,
         "--skip-footer needs the whole file, since any row may be the last so far. Use "
         "--skip-line, or fluvial import.");
  }
  if (!std::ranges::all_of(options.null_values, IsValidUtf8))
    Fail(ErrorCode::kInvalidArgument, "a text of --null is not UTF-8. Convert it.");
  const Spelling given = SpellingOfOptions(options, DecimalMark::kUnknown, false);
  Reading reading{options, {given.mark, given.date_order}};
  reading.options.skip_footer = 0;
  return reading;
}

Reading Reading::Resumed(const ReadFileOptions& given, const Json& stored, std::string_view name) {
  Reading reading = Anew(given);
  ReadFileOptions& options = reading.options;
  const bool was_csv = RequiredMember<std::string>(stored, "format") == "csv";
  RequireSameReading(!given.format || reading.is_csv() == was_csv, name,
                     was_csv ? "as CSV" : "as JSON", "--format");
  options.format = was_csv ? FileFormat::kCsv : FileFormat::kJsonLines;
  // One that reads the earlier text in another way does not match its checksum.
  if (!options.encoding) options.encoding = RequiredMember<std::string>(stored, "encoding");
  options.null_values.append_range(OptionalMember<std::vector<std::string>>(stored, "null")
                                       .value_or(std::vector<std::string>()));
  options.partition_folders |= FindMember(stored, "partitionFolders") != nullptr;
  ResumeSpelling(stored, name, reading);
  if (was_csv) ResumeCsv(stored, name, reading);
  return reading;
}

Json Reading::ToJson() const {
  Json json = {{"format", is_csv() ? "csv" : "json"}, {"encoding", options.encoding.value_or("")}};
  if (is_csv()) {
    json["delimiter"] = std::string(1, options.delimiter.value_or(','));
    json["skipRows"] = options.skip_rows.value_or(0);
    json["firstRowEnd"] = first_row_end;
  }
  if (options.escape) json["escape"] = std::string(1, *options.escape);
  if (spelling.mark != DecimalMark::kUnknown)
    json["decimalMark"] = kMarkNames[std::to_underlying(spelling.mark)];
  if (spelling.date_order)
    json["dateOrder"] = kOrderNames[std::to_underlying(*spelling.date_order)];
  if (!options.null_values.empty()) json["null"] = std::set(std::from_range, options.null_values);
  for (const auto& [key, is_set] : {std::pair{"noHeader", !options.header},
                                    {"noQuotes", !options.quoting},
                                    {"trim", options.trim},
                                    {"keepEmptyRows", options.keep_empty_rows},
                                    {"partitionFolders", options.partition_folders},
                                    {"quotesEverything", quotes_everything},
                                    {"twoDigitYears", options.date_order.has_value()}}) {
    if (is_set) json[key] = true;
  }
  return json;
}

}  // namespace fluvial::formats
