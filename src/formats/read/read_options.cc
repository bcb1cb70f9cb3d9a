#include "formats/read/read_options.h"

#include <algorithm>

#include "base/error.h"
#include "formats/file_type.h"

namespace fluvial::formats {

void ValidateReadOptions(std::span<const std::string> paths, const ReadFileOptions& options) {
  const auto require = [](bool condition, std::string_view message) {
    if (!condition) Fail(ErrorCode::kInvalidArgument, "{}", message);
  };
  const char delimiter = options.delimiter.value_or(',');
  const char mark = options.decimal_mark.value_or('.');
  require(!paths.empty(), "there is nothing to read. Name a file.");
  require(std::ranges::count(paths, kStandardStream) <= 1,
          "standard input can be read only once. Name - once.");
  require(options.format != FileFormat::kTable && options.format != FileFormat::kVertical,
          "tables laid out for people cannot be read. Use another format.");
  require(
      delimiter != '"' && delimiter != '\n' && delimiter != '\r' && (delimiter & 0x80) == 0,
      "a quote or a line end cannot separate values. Give --delimiter another ASCII character.");
  const char escape = options.escape.value_or('"');
  require(escape != delimiter && escape > ' ' && escape <= '~',
          "that character cannot escape quotes. Give --escape another ASCII character.");
  require(options.quoting || !options.escape,
          "--escape applies only inside quotes. Leave it or --no-quotes out.");
  require(options.header || options.skip_after_header.value_or(0) == 0,
          "--skip-after-header needs a header. With --no-header, give --skip-rows.");
  require(mark == '.' || mark == ',', "there is no such decimal mark. Give a point or a comma.");
  require(options.skip_rows.value_or(0) >= 0 && options.skip_after_header.value_or(0) >= 0 &&
              options.skip_footer.value_or(0) >= 0,
          "cannot skip a negative number of lines. Give 0 or more.");
}

void RequireOptionsApply(const ReadFileOptions& options, bool has_csv, bool has_text) {
  const auto refuse = [](bool is_given, std::string_view flag, std::string_view formats) {
    if (!is_given) return;
    Fail(ErrorCode::kInvalidArgument,
         "{} applies only to {}, and no such file is named. Leave it out.", flag, formats);
  };
  if (has_csv) return;
  refuse(options.delimiter.has_value(), "--delimiter", "CSV");
  refuse(options.escape.has_value(), "--escape", "CSV");
  refuse(!options.quoting, "--no-quotes", "CSV");
  refuse(!options.header, "--no-header", "CSV");
  refuse(options.skip_rows > 0, "--skip-rows", "CSV");
  refuse(options.skip_after_header > 0, "--skip-after-header", "CSV");
  refuse(options.skip_footer > 0, "--skip-footer", "CSV");
  refuse(options.keep_empty_rows, "--keep-empty-rows", "CSV");
  refuse(options.trim, "--trim", "CSV");
  if (has_text) return;
  refuse(options.encoding.has_value(), "--encoding", "CSV and JSON");
  refuse(!options.null_values.empty(), "--null", "CSV and JSON");
}

}  // namespace fluvial::formats
