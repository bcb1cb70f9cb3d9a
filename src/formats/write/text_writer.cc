#include <algorithm>
#include <array>

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include "base/control.h"
#include "base/work_queue.h"
#include "formats/write/row_writer.h"
#include "formats/write/value_printer.h"

namespace fluvial::formats {
namespace {

constexpr std::int64_t kBytesPerJob = 256 << 10;

/// Marks what follows `start` as text, if a spreadsheet would take it for a formula.
void MakeInert(std::size_t start, std::string& out) {
  // Spreadsheets in East Asian languages take the full-width signs too.
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"=", "+", "-", "@", "\t", "\r", "\n", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"});
  std::string_view value = std::string_view(out).substr(start);
  while (value.starts_with(' ')) value.remove_prefix(1);
  if (std::ranges::any_of(kStarts, [&](std::string_view sign) { return value.starts_with(sign); }))
    out.insert(start, 1, '\'');
}

/// Puts what follows `start` in quotes, if a reader could otherwise take it for something else.
void QuoteIfNeeded(std::size_t start, char delimiter, std::string& out) {
  const std::string_view value = std::string_view(out).substr(start);
  const auto is_special = [&](char c) {
    // Readers that guess the delimiter try the last three.
    return c == delimiter || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t' ||
           c == '|';
  };
  const bool plain = !value.empty() && static_cast<unsigned char>(value.front()) > ' ' &&
                     value.back() != ' ' && !value.starts_with("\u00A0") &&
                     !(start == 0 && value.starts_with("\xEF\xBB\xBF")) &&
                     std::ranges::none_of(value, is_special);
  if (plain) return;
  const std::string copy(value);
  out.resize(start);
  out += '"';
  for (const char c : copy) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

std::string FormatCsvHeader(const arrow::Schema& schema, char delimiter, bool is_inert) {
  std::string out;
  for (const auto& field : schema.fields()) {
    if (!out.empty()) out += delimiter;
    const std::size_t start = out.size();
    out += field->name();
    if (is_inert) MakeInert(start, out);
    QuoteIfNeeded(start, ',', out);
  }
  return out + '\n';
}

/// Readers skip a row that has nothing in it. Empty quotes keep it, and are null unless the column
/// can hold an empty value.
std::string FormatCsvRowOfNulls(std::span<const ValuePrinter> columns, char delimiter) {
  std::string row(std::max<std::size_t>(columns.size(), 1) - 1, delimiter);
  const auto never_empty = std::ranges::find_if(columns, [](const ValuePrinter& column) {
    return !arrow::is_binary_like(column.array().type_id());
  });
  if (never_empty != columns.end()) row.insert(never_empty - columns.begin(), "\"\"");
  return row;
}

std::string FormatCsvRows(const arrow::RecordBatch& batch, char delimiter, bool is_inert) {
  const ValuePrinter printer(batch);
  const std::vector<ValuePrinter>& columns = printer.children();
  std::string out;
  for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
    const std::size_t row_start = out.size();
    for (const ValuePrinter& column : columns) {
      if (&column != columns.data()) out += delimiter;
      if (column.IsNull(row)) continue;
      const std::size_t start = out.size();
      column.AppendText(row, out);
      if (is_inert && arrow::is_binary_like(column.array().type_id())) MakeInert(start, out);
      if (!arrow::is_primitive(column.array().type_id())) QuoteIfNeeded(start, delimiter, out);
    }
    if (out.size() - row_start < columns.size()) {
      out.replace(row_start, std::string::npos, FormatCsvRowOfNulls(columns, delimiter));
    }
    out += '\n';
  }
  return out;
}

std::string FormatJsonRows(const arrow::RecordBatch& batch, bool in_array, bool is_first) {
  const ValuePrinter printer(batch);
  std::string out;
  for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
    if (in_array) out += is_first && row == 0 ? "\n" : ",\n";
    printer.AppendJson(row, out);
    if (!in_array) out += '\n';
  }
  return out;
}

class TextWriter final : public RowWriter {
 public:
  TextWriter(const arrow::Schema& schema, FileFormat format, const WriteFileOptions& options,
             OutputPtr output, int threads)
      : format_(format),
        is_inert_(options.inert_formulas),
        output_(std::move(output)),
        max_jobs_(2 * threads),
        jobs_(threads) {
    if (format == FileFormat::kJson) {
      opening_ = "[";
    } else if (format != FileFormat::kJsonLines && options.header) {
      opening_ = FormatCsvHeader(schema, delimiter(), is_inert_);
    }
  }

  void Write(const BatchPtr& batch) override {
    const std::int64_t rows = batch->num_rows();
    // Counting a byte a value bounds the text of columns that take no memory, such as nulls.
    const std::int64_t bytes = BytesOf(*batch) + rows * batch->num_columns();
    const std::int64_t step = rows / (bytes / kBytesPerJob + 1) + 1;
    for (std::int64_t start = 0; start < rows; start += step) {
      jobs_.Push([this, slice = batch->Slice(start, step), is_first = is_empty_] {
        if (format_ == FileFormat::kCsv || format_ == FileFormat::kTsv) {
          return FormatCsvRows(*slice, delimiter(), is_inert_);
        }
        return FormatJsonRows(*slice, format_ == FileFormat::kJson, is_first);
      });
      is_empty_ = false;
      if (std::ssize(jobs_) > max_jobs_) Emit(jobs_.Pop());
    }
  }

  void Finish() override {
    while (!jobs_.empty()) Emit(jobs_.Pop());
    Emit(format_ == FileFormat::kJson ? "\n]\n" : "");
  }

 private:
  char delimiter() const { return format_ == FileFormat::kTsv ? '\t' : ','; }

  void Emit(std::string_view text) {
    Check(output_->Write(std::string_view(std::exchange(opening_, ""))));
    Check(output_->Write(text));
  }

  const FileFormat format_;
  const bool is_inert_;
  OutputPtr output_;
  std::string opening_;  // Held back, so that a scan that fails at once prints nothing.
  bool is_empty_ = true;
  int max_jobs_;
  WorkQueue<std::string> jobs_;
};

}  // namespace

std::unique_ptr<RowWriter> MakeTextWriter(const arrow::Schema& schema, FileFormat format,
                                          const WriteFileOptions& options, OutputPtr output) {
  return std::make_unique<TextWriter>(schema, format, options, std::move(output),
                                      Resolve(options.resources).threads);
}

}  // namespace fluvial::formats
