#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "formats/read/csv_footer.h"
#include "formats/read/csv_layout.h"
#include "formats/read/csv_sample.h"
#include "formats/read/text_file.h"

namespace fluvial::formats {
namespace {

using Status = CsvTokenizer::Status;
using Fields = std::span<const CsvField>;

/// Whether the row repeats the header, as where files were joined.
bool RepeatsHeader(Fields fields, std::span<const std::string> header) {
  if (header.empty() || fields.size() < header.size()) return false;
  std::string_view first = fields[0].text;
  if (first.starts_with(kByteOrderMark)) {
    first.remove_prefix(kByteOrderMark.size());
    // The mark hid the quotes from the tokenizer.
    if (first.size() > 1 && first.starts_with('"') && first.ends_with('"'))
      first = first.substr(1, first.size() - 2);
  } else if (header.size() == 1) {
    return false;  // A lone value may well be the name of its column.
  }
  const auto trimmed = [](const CsvField& field) { return TrimValue(field.text); };
  return TrimValue(first) == header[0] &&
         std::ranges::equal(fields.subspan(1, header.size() - 1), header.subspan(1), {}, trimmed) &&
         std::ranges::all_of(fields.subspan(header.size()), &std::string_view::empty, trimmed);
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
      rows.CountOccurrence();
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

  SkippedRows Convert(const TextBlock& block, const ColumnPlan& plan,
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

  /// Calls `on_row` with no more fields than there are columns.
  template <typename Function>
  SkippedRows ForEachRow(const TextBlock& block, const Function& on_row) const {
    const std::string_view text = WithoutFooter(block, layout_.dialect, options_, file_.name());
    RequireUtf8(file_.name(), layout_.encoding, block, text.size());
    CsvTokenizer row(text, layout_.dialect, block.first_line, kMaxColumns + 1);
    const std::size_t columns = layout_.columns.size();
    SkippedRows skipped;
    while (true) {
      const Status status = row.Next();
      if (status != Status::kRow || block.is_cut_short) CheckFault(status, row, block);
      if (status == Status::kEnd) return skipped;
      const Fields fields = row.fields();
      if (std::ranges::all_of(fields, IsBlank)) {
        if (!options_.keep_empty_rows) {
          // A blank line cannot be a row of several nulls, so it is not worth a notice.
          if (fields.size() >= min_fields_) skipped.empty.Add({1, row.row_line()});
          continue;
        }
      } else if (RepeatsHeader(fields, layout_.header)) {
        skipped.headers.Add({1, row.row_line()});
        continue;
      } else if (fields.size() != columns) {
        CheckWidth(row);
      }
      on_row(row, fields.first(std::min(fields.size(), columns)));
    }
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
    const char* short_remedy =
        file_.excerpt() != nullptr
            ? "Complete it."
            : "Complete it, or leave out lines below the data with --skip-footer.";
    Fail(ErrorCode::kInvalidInput,
         "{}, line {}, column {}: the row that starts with {} has {} value{} separated by {}, but "
         "should have {}. {}",
         file_.name(), row.row_line(), field + 1, Quoted(Utf8Prefix(fields[0].text, 20)),
         fields.size(), fields.size() == 1 ? "" : "s", DescribeDelimiter(layout_.dialect.delimiter),
         min_fields_,
         is_short ? short_remedy
                  : "Put values that contain the delimiter in quotes, or give --delimiter or "
                    "--skip-rows.");
  }

  const InputFile& file_;
  const ReadFileOptions& options_;
  CsvLayout layout_;
  std::size_t min_fields_;  // The columns, without unnamed ones at the end.
};

}  // namespace

std::unique_ptr<TextFile> OpenCsvFile(const InputFile& file, const ReadFileOptions& options,
                                      const ColumnPlan& known, Notices& notices) {
  const Excerpt* excerpt = file.excerpt();
  if (excerpt == nullptr)
    return std::make_unique<CsvFile>(file, options, DetectCsvLayout(file, options, known, notices));
  CsvLayout layout = *excerpt->layout;
  layout.columns = NameCsvColumns(layout.first_row, file, options, known, notices);
  layout.data_offset = 0;
  layout.data_line = excerpt->first_line;
  return std::make_unique<CsvFile>(file, options, std::move(layout));
}

}  // namespace fluvial::formats
