#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "formats/read/csv_layout.h"
#include "formats/read/csv_sample.h"
#include "formats/read/text_file.h"

namespace fluvial::formats {
namespace {

using Status = CsvTokenizer::Status;
using Fields = std::span<const CsvField>;

constexpr auto kTotalLabels =
    std::to_array<std::string_view>({"total", "totals", "grand total", "sum", "summe", "gesamt",
                                     "итого", "合计", "合計", "总计", "합계"});

/// Whether the row has a label such as Total, and otherwise only numbers.
bool LooksLikeTotals(Fields fields) {
  std::vector<std::string_view> filled;
  for (const CsvField& field : fields) {
    if (!TrimValue(field.text).empty()) filled.push_back(TrimValue(field.text));
  }
  if (filled.size() < 2) return false;
  if (filled[0].ends_with(':')) filled[0].remove_suffix(1);
  std::string scratch;
  return std::ranges::contains(kTotalLabels, FoldCase(filled[0])) &&
         std::all_of(filled.begin() + 1, filled.end(), [&](std::string_view text) {
           return ReadNumber(text, '.', scratch) || ReadNumber(text, ',', scratch);
         });
}

class CsvFile final : public TextFile {
 public:
  CsvFile(const InputFile& file, const ReadFileOptions& options, CsvLayout layout)
      : file_(file), options_(options), layout_(std::move(layout)) {
    min_fields_ = layout_.columns.size();
    while (layout_.columns[min_fields_ - 1].is_unnamed) --min_fields_;
  }

  BlockReader OpenBlocks(std::size_t block_bytes) const override {
    return {OpenAsText(file_, options_.encoding), layout_.data_offset, layout_.data_line,
            block_bytes};
  }

  // Semicolons are what spreadsheets use where the comma is the decimal mark.
  Spelling given_spelling() const override {
    const char delimiter = layout_.dialect.delimiter;
    return SpellingOfOptions(options_,
                             delimiter == ';' ? DecimalMark::kUnknown : DecimalMark::kProbablyPoint,
                             delimiter != ',');
  }

  std::optional<std::vector<std::string>> header() const override {
    std::vector<std::string> names;
    for (const CsvColumn& column : layout_.columns) {
      if (column.is_unnamed) return std::nullopt;
      names.push_back(column.name);
    }
    return names;
  }

  std::size_t FindCut(std::string_view text, std::int64_t /*max_records*/) const override {
    return FindCsvCut(text, layout_.dialect);
  }

  void Profile(const TextBlock& block, ColumnProfile& rows) const override {
    std::vector<ValueProfile> profiles(layout_.columns.size());
    const Spelling given = given_spelling();
    ForEachRow(block, [&](const CsvTokenizer& row, Fields fields) {
      const Place place{&file_.name(), row.row_line()};
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!IsGivenNull(fields[i].text)) profiles[i].AddText(fields[i].text, place, given);
      }
    });
    for (std::size_t i = 0; i < profiles.size(); ++i) {
      const CsvColumn& column = layout_.columns[i];
      if (column.is_unnamed && profiles[i].is_empty()) continue;
      rows.ExactChild(column.name).values() = std::move(profiles[i]);
    }
  }

  EmptyRows Convert(const TextBlock& block, const ColumnPlan& plan,
                    ColumnBuilder& rows) const override {
    const std::int64_t lines = CountLineEnds(block.text) + 1;
    const auto most_rows = static_cast<std::int64_t>(block.text.size() / min_fields_) + 1;
    std::vector<Target> targets;
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      if (const auto index = plan.names.FindExact(layout_.columns[i].name)) {
        const TypeKind kind = plan.children[*index].field->type.kind;
        targets.push_back({i, &rows.children()[*index], kind == TypeKind::kString});
        targets.back().builder->Reserve(std::min(lines, most_rows));
      }
    }
    return ForEachRow(block, [&](const CsvTokenizer& row, Fields fields) {
      for (const Target& target : targets) {
        try {
          Append(target.field < fields.size() ? fields[target.field] : CsvField{}, target);
        } catch (const ValueError& error) {
          Fail(error.code(), "{}, line {}, column {} ({}): {}", file_.name(),
               row.LineOf(target.field), target.field + 1, Quoted(error.column()), error.what());
        }
      }
      rows.EndStruct();
    });
  }

 private:
  struct Target {
    std::size_t field;
    ColumnBuilder* builder;
    bool is_text;
  };

  bool IsGivenNull(std::string_view text) const {
    return !options_.null_values.empty() &&
           (std::ranges::contains(options_.null_values, text) ||
            std::ranges::contains(options_.null_values, TrimValue(text)));
  }

  void Append(CsvField field, const Target& target) const {
    if (!field.quoted && layout_.trims_text) field.text = TrimValue(field.text);
    // R writes NA for a missing value, and "NA" for Namibia.
    const bool is_literal = field.quoted && target.is_text && !layout_.quotes_everything;
    if ((field.text.empty() && !field.quoted) || (!is_literal && IsGivenNull(field.text))) {
      target.builder->AppendNull();
    } else {
      target.builder->AppendText(field.text);
    }
  }

  /// The block's text without the lines that --skip-footer leaves out.
  std::string_view WithoutFooter(const TextBlock& block) const {
    std::string_view text = block.text;
    if (!block.is_last || options_.skip_footer.value_or(0) == 0) return text;
    text = text.substr(0, FindLastValueEnd(text));
    for (std::int64_t left = options_.skip_footer.value_or(0); left > 0; --left) {
      if (text.empty()) {
        Fail(ErrorCode::kInvalidArgument,
             "{} has too few lines for --skip-footer, or its footer is over 16 KiB. Give fewer.",
             file_.name());
      }
      if (text.ends_with('\n')) text.remove_suffix(1);
      if (text.ends_with('\r')) text.remove_suffix(1);
      text = text.substr(0, text.find_last_of("\r\n") + 1);
    }
    return text;
  }

  /// Calls `on_row` with no more fields than there are columns.
  template <typename Function>
  EmptyRows ForEachRow(const TextBlock& block, const Function& on_row) const {
    const std::string_view text = WithoutFooter(block);
    RequireUtf8(file_.name(), layout_.encoding, block, text.size());
    CsvTokenizer row(text, layout_.dialect, block.first_line, kMaxColumns + 1);
    const std::size_t columns = layout_.columns.size();
    const bool may_have_totals = block.is_last && !options_.skip_footer;
    const std::size_t last_value_end = may_have_totals ? FindLastValueEnd(text) : SIZE_MAX;
    EmptyRows empty;
    while (true) {
      const Status status = row.Next();
      if (status != Status::kRow || block.is_cut_short) CheckFault(status, row, block);
      if (status == Status::kEnd) return empty;
      const Fields fields = row.fields();
      if (std::ranges::all_of(fields, IsBlank)) {
        if (!options_.keep_empty_rows) {
          // A blank line cannot be a row of several nulls, so it is not worth a notice.
          if (fields.size() >= min_fields_ && empty.count++ == 0) empty.first_line = row.row_line();
          continue;
        }
      } else {
        if (fields.size() != columns) CheckWidth(row);
        if (row.position() >= last_value_end) CheckIsNotTotals(row);
      }
      on_row(row, fields.first(std::min(fields.size(), columns)));
    }
  }

  std::size_t FindLastValueEnd(std::string_view text) const {
    const std::string blanks = {'\r', '\n', ' ', '\t', layout_.dialect.delimiter};
    return text.find_last_not_of(blanks) + 1;
  }

  void CheckFault(Status status, const CsvTokenizer& row, const TextBlock& block) const {
    if (block.is_cut_short && (status == Status::kRow || status == Status::kUnclosedQuote)) {
      Fail(ErrorCode::kLimitExceeded,
           "{}, line {}: the row is longer than {} MiB. Look for a quote that is never closed.",
           file_.name(), row.row_line(), kMaxRecordBytes >> 20);
    }
    if (status == Status::kEnd) return;
    const std::size_t field = row.fields().size();
    FailTokenizing(status, file_.name(), row.LineOf(field), field);
  }

  void CheckWidth(const CsvTokenizer& row) const {
    const Fields fields = row.fields();
    const std::size_t columns = layout_.columns.size();
    const bool is_short = fields.size() < min_fields_;
    const auto is_empty = [](const CsvField& field) { return TrimValue(field.text).empty(); };
    if (!is_short && std::ranges::all_of(fields | std::views::drop(columns), is_empty)) return;
    const std::size_t field = std::min(fields.size(), columns);
    Fail(ErrorCode::kInvalidInput,
         "{}, line {}, column {}: the row that starts with {} has {} value{} separated by {}, but "
         "should have {}. {}",
         file_.name(), row.row_line(), field + 1, Quoted(Utf8Prefix(fields[0].text, 20)),
         fields.size(), fields.size() == 1 ? "" : "s", DescribeDelimiter(layout_.dialect.delimiter),
         min_fields_,
         is_short ? "Complete it, or leave out lines below the data with --skip-footer."
                  : "Put values that contain the delimiter in quotes, or give --delimiter or "
                    "--skip-rows.");
  }

  void CheckIsNotTotals(const CsvTokenizer& row) const {
    if (!LooksLikeTotals(row.fields())) return;
    Fail(ErrorCode::kAmbiguousInput,
         "{}, line {}: the last row looks like totals. Give --skip-footer 1 to leave it out, or "
         "--skip-footer 0 if it is data.",
         file_.name(), row.row_line());
  }

  const InputFile& file_;
  const ReadFileOptions& options_;
  CsvLayout layout_;
  std::size_t min_fields_;  // The columns, without unnamed ones at the end.
};

}  // namespace

std::unique_ptr<TextFile> OpenCsvFile(const InputFile& file, const ReadFileOptions& options,
                                      const ColumnPlan& known, Notices& notices) {
  return std::make_unique<CsvFile>(file, options, DetectCsvLayout(file, options, known, notices));
}

}  // namespace fluvial::formats
