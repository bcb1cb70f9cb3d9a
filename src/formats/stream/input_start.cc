#include "formats/stream/input_start.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/read/read_options.h"

namespace fluvial::formats {
namespace {

/// The lines that are whole.
std::string_view WholeLines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.substr(0, text.find_last_of("\r\n") + 1);
}

/// A log's first line may also start with a bracket, as in "[INFO] started".
bool StartsArrayOfObjects(std::string_view text) {
  text = Trim(text);
  if (!text.starts_with('[')) return false;
  text = Trim(text.substr(1));
  return text.empty() || text.starts_with('{') || text.starts_with(']');
}

FileFormat ChooseTextFormat(std::string_view text, const std::string& name,
                            const ReadFileOptions& options) {
  const FileFormat format = options.format ? *options.format : FormatOfContent(text, name, name);
  if (format == FileFormat::kParquet || format == FileFormat::kArrow) {
    Fail(ErrorCode::kUnsupportedFeature,
         "{} is Parquet or Arrow, and only JSON Lines, CSV and TSV can be ingested. Use fluvial "
         "import.",
         name);
  }
  const bool is_json = format == FileFormat::kJson || format == FileFormat::kJsonLines;
  if (is_json && StartsArrayOfObjects(text)) {
    Fail(ErrorCode::kUnsupportedFeature,
         "{} is a JSON array, which is not whole until it ends. Use fluvial import, or pipe it "
         "through jq -c '.[]'.",
         name);
  }
  return format;
}

}  // namespace

std::optional<InputStart> DetectInputStart(const TextFeed& feed, std::string_view head,
                                           bool may_grow, Reading reading, const Schema* table) {
  InputStart start{.reading = std::move(reading)};
  ReadFileOptions& options = start.reading.options;
  if (head.starts_with(kByteOrderMark)) start.data_offset = kByteOrderMark.size();
  head.remove_prefix(start.data_offset);
  if (Trim(head).empty()) return std::nullopt;
  options.format = ChooseTextFormat(head, feed.name(), options);
  options.encoding = feed.encoding();
  RequireOptionsApply(options, start.reading.is_csv(), true);
  if (!start.reading.is_csv()) return start;

  const Excerpt excerpt{feed.name(), *options.format, feed.encoding(),
                        may_grow ? WholeLines(head) : head};
  const InputFile file(excerpt);
  if (!ShowsCsvLayout(file, options, may_grow)) return std::nullopt;
  const Field columns{"", table != nullptr ? *table : Type::Struct({})};
  Notices notices([&](std::string_view text) { start.notices.emplace_back(text); });
  CsvLayout& layout =
      start.layout.emplace(DetectCsvLayout(file, options, ColumnPlan(columns, {}), notices));
  if (start.reading.first_row_end > 0) {
    layout.quotes_everything = start.reading.quotes_everything;
  } else {
    start.reading.quotes_everything = layout.quotes_everything;
    start.reading.first_row_end =
        static_cast<std::int64_t>(start.data_offset + layout.first_row_end);
  }
  options.delimiter = layout.dialect.delimiter;
  options.skip_rows = layout.first_row.line - 1;
  options.trim = layout.trims_text;
  start.data_offset += layout.data_offset;
  return start;
}

}  // namespace fluvial::formats
