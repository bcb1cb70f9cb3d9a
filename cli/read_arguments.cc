#include "read_arguments.h"

#include <charconv>

#include "arguments.h"

namespace fluvial::cli {
namespace {

char ParseCharacter(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() == 1) return text[0];
  if (text.starts_with("\\x") || text.starts_with("\\u")) {
    const char* end = text.data() + text.size();
    unsigned code = 0;
    const auto [stop, error] = std::from_chars(text.data() + 2, end, code, 16);
    if (error == std::errc() && stop == end && code < 0x80) return static_cast<char>(code);
  }
  throw UsageError("'" + text + "' is not one ASCII character, a code such as \\x01, or tab.");
}

Argument DecimalMark(std::string name, std::string help, char mark, ReadFileOptions& options) {
  return {std::move(name), "", std::move(help), [mark, &options](const std::string&) {
            if (options.decimal_mark.value_or(mark) != mark) {
              throw UsageError("give --decimal-comma or --decimal-point, not both.");
            }
            options.decimal_mark = mark;
          }};
}

}  // namespace

void AddReadArguments(Command& command, ReadFileOptions& options) {
  const auto take_type = [&options](const std::string& text) {
    auto [column, type] = ParseAssignment(text, text.rfind('='));
    options.column_types[column] = std::move(type);
  };
  std::vector<Argument> arguments = {
      Choice("--format", "The files' type (default: by extension, or else by content)",
             FileFormats(), options.format),
      Text("--encoding", "NAME", "Such as GBK or Windows-1252 (default: UTF-8 or UTF-16)",
           options.encoding),
      {"--type", "COLUMN=TYPE", "A column's type, such as zip=string or price=decimal(9,2)",
       take_type, true},
      {"--null", "TEXT", "Text that means null in every column, such as NA",
       [&options](const std::string& text) { options.null_values.push_back(text); }, true},
      DecimalMark("--decimal-comma", "Numbers are written 1.234,5", ',', options),
      DecimalMark("--decimal-point", "Numbers are written 1,234.5", '.', options),
      Choice<DateOrder>("--date-order", "How to read 03/04/2024 or 03/04/24",
                        {{"dmy", DateOrder::kDayMonthYear},
                         {"mdy", DateOrder::kMonthDayYear},
                         {"ymd", DateOrder::kYearMonthDay}},
                        options.date_order),
      {"--delimiter", "CHARACTER", "What separates CSV values, such as ';', tab or '\\x01'",
       [&options](const std::string& text) { options.delimiter = ParseCharacter(text); }},
      {"--escape", "CHARACTER", "What comes before a quote inside quotes, such as '\\'",
       [&options](const std::string& text) { options.escape = ParseCharacter(text); }},
      Count("--skip-rows", "The header is below the first N lines", options.skip_rows),
      Count("--skip-after-header", "Leave out N lines under the header, such as units",
            options.skip_after_header),
      Count("--skip-footer", "Leave out the last N lines, such as totals", options.skip_footer),
      Switch("--no-header", "The first row is data", options.header, false),
      Switch("--no-quotes", "Double quotes are ordinary text", options.quoting, false),
      Switch("--keep-empty-rows", "Read empty rows as rows of nulls", options.keep_empty_rows),
      Switch("--trim", "Remove spaces around text that is not in quotes", options.trim),
      Switch("--partition-folders", "Read folders named COLUMN=VALUE as columns",
             options.partition_folders),
  };
  for (Argument& argument : arguments) {
    argument.group = "READING FILES";
    command.arguments.push_back(std::move(argument));
  }
}

}  // namespace fluvial::cli
