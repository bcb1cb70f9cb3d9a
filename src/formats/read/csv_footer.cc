#include "formats/read/csv_footer.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "formats/read/column_plan.h"
#include "formats/read/number_text.h"

namespace fluvial::formats {
namespace {

/// Totals are looked for this near to the end.
constexpr std::size_t kTotalsSearchBytes = 4 << 10;

constexpr auto kTotalLabels = std::to_array<std::string_view>(
    {"total", "totals", "grand total", "subtotal", "sub-total", "sub total", "sum", "summe",
     "zwischensumme", "gesamt", "итого", "合计", "合計", "总计", "小计", "小計", "합계"});

/// Whether the values are a label such as `Total:` or `Total (2 rows)`, and then only amounts.
bool LooksLikeTotals(std::span<const std::string_view> values) {
  const std::string_view label = TrimValue(values[0].substr(0, values[0].find_first_of(":(")));
  std::string scratch;
  return std::ranges::contains(kTotalLabels, FoldCase(label)) &&
         std::ranges::all_of(values.subspan(1), [&](std::string_view text) {
           return ReadNumber(text, '.', scratch) || ReadNumber(text, ',', scratch) ||
                  IsAmount(text) || IsNullMarker(text) || text == "-";
         });
}

}  // namespace

std::optional<std::int64_t> FindTotals(std::string_view text, CsvDialect dialect,
                                       std::int64_t first_line) {
  CsvTokenizer row(text, dialect, first_line, kMaxColumns + 1);
  std::optional<std::int64_t> line;
  std::vector<std::string_view> values;
  CsvTokenizer::Status status = row.Next();
  for (; status == CsvTokenizer::Status::kRow; status = row.Next()) {
    if (row.position() + kTotalsSearchBytes < text.size()) continue;
    values.clear();
    for (const CsvField& field : row.fields()) {
      if (!TrimValue(field.text).empty()) values.push_back(TrimValue(field.text));
    }
    if (values.size() < 2) continue;
    line = LooksLikeTotals(values) ? std::optional(line.value_or(row.row_line())) : std::nullopt;
  }
  return status == CsvTokenizer::Status::kEnd ? line : std::nullopt;
}

std::string_view WithoutFooter(const TextBlock& block, CsvDialect dialect,
                               const ReadFileOptions& options, std::string_view file) {
  std::string_view text = block.text;
  if (!block.is_last || options.skip_footer == 0) return text;
  const std::string blanks = {'\r', '\n', ' ', '\t', dialect.delimiter};
  const std::string_view filled = text.substr(0, text.find_last_not_of(blanks) + 1);
  if (options.skip_footer) text = filled;
  for (std::int64_t left = options.skip_footer.value_or(0); left > 0; --left) {
    if (text.empty()) {
      Fail(ErrorCode::kInvalidArgument,
           "{} has too few lines for --skip-footer, or its footer is over 16 KiB. Give fewer.",
           file);
    }
    if (text.ends_with('\n')) text.remove_suffix(1);
    if (text.ends_with('\r')) text.remove_suffix(1);
    text = text.substr(0, text.find_last_of("\r\n") + 1);
  }
  if (const auto line = FindTotals(text, dialect, block.first_line)) {
    Fail(ErrorCode::kAmbiguousInput,
         "{}, line {}: the row looks like totals. Give --skip-footer {} to end the data above it, "
         "or if it is data, {}--skip-footer 0.",
         file, *line, block.first_line + CountLineEnds(filled) - *line + 1,
         options.skip_footer ? "remove the footer and give " : "");
  }
  return text;
}

}  // namespace fluvial::formats
