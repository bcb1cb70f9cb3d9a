#include <algorithm>

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include "formats/write/display_text.h"
#include "formats/write/row_writer.h"
#include "formats/write/value_printer.h"

namespace fluvial::formats {
namespace {

/// Columns are as wide as the rows so far need. This much is read ahead to settle the widths.
constexpr std::size_t kPageBytes = 8 << 20;

/// A longer value is printed whole, but does not widen its column for all the other rows.
constexpr std::size_t kMaxColumnWidth = 120;

constexpr std::string_view kGap = "  ";

DisplayText Readable(const ValuePrinter& column, std::int64_t row) {
  std::string text;
  column.AppendReadable(row, text);
  return ForDisplay(text);
}

/// Lays out rows in aligned columns under a header.
class Grid {
 public:
  Grid(const arrow::FieldVector& fields, std::span<const std::string> detail_columns) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      DisplayText name = ForDisplay(fields[i]->name());
      const arrow::Type::type id = fields[i]->type()->id();
      const std::size_t width = name.width;
      auto& list = std::ranges::contains(detail_columns, fields[i]->name()) ? details_ : columns_;
      list.push_back({i, std::move(name), width, arrow::is_numeric(id) || arrow::is_decimal(id)});
    }
  }

  void Add(const ValuePrinter& rows, std::int64_t row) {
    Row& added = rows_.emplace_back();
    for (Column& column : columns_) {
      const auto& cell = added.cells.emplace_back(Readable(rows.children()[column.index], row));
      if (cell.width <= kMaxColumnWidth) column.width = std::max(column.width, cell.width);
      bytes_ += sizeof cell + cell.text.size();
    }
    for (const Column& detail : details_) {
      const std::string text = Readable(rows.children()[detail.index], row).text;
      if (text == "NULL" || text == "{}") continue;
      added.details += std::format("    {}: {}\n", detail.name.text, text);
    }
    bytes_ += sizeof added + added.details.size();
  }

  std::size_t bytes() const { return bytes_; }

  /// The lines of the rows added since the last call; the first time, under the header.
  std::string TakeLines(std::string_view indent = "") {
    std::string out;
    if (!std::exchange(has_header_, true)) {
      std::vector<DisplayText> names;
      std::vector<DisplayText> rules;
      for (const Column& column : columns_) {
        names.push_back(column.name);
        rules.push_back({std::string(column.width, '-'), column.width});
      }
      AppendLine(names, out += indent);
      AppendLine(rules, out += indent);
    }
    for (const Row& row : rows_) {
      AppendLine(row.cells, out += indent);
      out += row.details;
    }
    rows_.clear();
    bytes_ = 0;
    return out;
  }

 private:
  struct Column {
    std::size_t index;
    DisplayText name;
    std::size_t width;
    bool align_right;
  };
  struct Row {
    std::vector<DisplayText> cells;
    std::string details;
  };

  void AppendLine(std::span<const DisplayText> cells, std::string& out) const {
    std::size_t owed_spaces = 0;  // Printed only if text follows, so that no line ends in padding.
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t padding = columns_[i].width - std::min(columns_[i].width, cells[i].width);
      if (columns_[i].align_right) owed_spaces += padding;
      if (!cells[i].text.empty()) out.append(std::exchange(owed_spaces, 0), ' ') += cells[i].text;
      owed_spaces += kGap.size() + (columns_[i].align_right ? 0 : padding);
    }
    out += '\n';
  }

  std::vector<Column> columns_;
  std::vector<Column> details_;
  std::vector<Row> rows_;
  std::size_t bytes_ = 0;
  bool has_header_ = false;
};

class TableWriter final : public RowWriter {
 public:
  TableWriter(Grid grid, OutputPtr output) : grid_(std::move(grid)), output_(std::move(output)) {}

  void Write(const BatchPtr& batch) override {
    const ValuePrinter rows(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      grid_.Add(rows, row);
      if (grid_.bytes() >= kPageBytes) PrintPage();
    }
  }

  void Finish() override { PrintPage(); }

 private:
  void PrintPage() { Check(output_->Write(std::string_view(grid_.TakeLines()))); }

  Grid grid_;
  OutputPtr output_;
};

/// The lines of one value, all but the first indented: a map has one for each entry, and a list of
/// structs is a table.
std::string FormatBlock(const ValuePrinter& column, std::int64_t row, const std::string& indent) {
  const arrow::Type::type id = column.array().type_id();
  const bool is_table = id == arrow::Type::LIST && !column.children()[0].is_variant() &&
                        column.children()[0].array().type_id() == arrow::Type::STRUCT &&
                        column.children()[0].array().null_count() == 0;
  std::string lines;
  if (!column.IsNull(row) && (is_table || id == arrow::Type::MAP)) {
    const ValuePrinter& first = column.children().front();
    const auto [begin, end] = column.ChildRange(row);
    Grid grid(first.array().type()->fields(), {});
    for (std::int64_t i = begin; i < end; ++i) {
      if (is_table) {
        grid.Add(first, i);
      } else {
        lines += std::format("{}{} = {}\n", indent, Readable(first, i).text,
                             Readable(column.children().back(), i).text);
      }
    }
    if (is_table && begin < end) lines = grid.TakeLines(indent);
  }
  return lines.empty() ? Readable(column, row).text + '\n' : lines.substr(indent.size());
}

class VerticalWriter final : public RowWriter {
 public:
  explicit VerticalWriter(OutputPtr output) : output_(std::move(output)) {}

  void Write(const BatchPtr& batch) override {
    const ValuePrinter rows(*batch);
    std::vector<DisplayText> names;
    std::size_t width = 0;
    for (const ValuePrinter& column : rows.children()) {
      width = std::max(width, names.emplace_back(ForDisplay(column.name())).width);
    }
    const std::string indent(width + kGap.size(), ' ');
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      std::string out = std::exchange(has_rows_, true) ? "\n" : "";
      for (std::size_t i = 0; i < names.size(); ++i) {
        out.append(names[i].text).append(indent.size() - names[i].width, ' ');
        out += FormatBlock(rows.children()[i], row, indent);
      }
      Check(output_->Write(std::string_view(out)));
    }
  }

  void Finish() override {}

 private:
  OutputPtr output_;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<RowWriter> MakeTableWriter(const arrow::Schema& schema,
                                           std::span<const std::string> detail_columns,
                                           OutputPtr output) {
  return std::make_unique<TableWriter>(Grid(schema.fields(), detail_columns), std::move(output));
}

std::unique_ptr<RowWriter> MakeVerticalWriter(OutputPtr output) {
  return std::make_unique<VerticalWriter>(std::move(output));
}

}  // namespace fluvial::formats
