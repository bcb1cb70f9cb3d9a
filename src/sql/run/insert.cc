#include <algorithm>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "api/internals.h"
#include "base/text.h"
#include "data/row_rules.h"
#include "expr/comparison.h"
#include "expr/literals.h"
#include "log/transaction.h"
#include "protocol/arrow_types.h"
#include "protocol/column_metadata.h"
#include "sql/query/exchange.h"
#include "sql/query/variant_functions.h"
#include "sql/run/run.h"

namespace fluvial::sql {
namespace {

using expr::BoundExpression;
using expr::FieldMatching;

constexpr std::size_t kValueRowsPerBatch = 4096;

/// Whether a value is null where it may not be is for the write to say.
std::shared_ptr<arrow::Field> IncomingField(const Field& column) {
  return ToArrowField({column.name, column.type});
}

/// Gives rows the names and types of the columns that they are for, and adds those that are the
/// same in every row.
class AssignedRows final : public BatchSource {
 public:
  AssignedRows(std::unique_ptr<BatchSource> rows, std::span<const Field> columns,
               FieldMatching matching)
      : rows_(std::move(rows)) {
    // The input's own names may repeat.
    Schema input = FromArrowSchema(*rows_->schema());
    for (std::size_t i = 0; i < columns.size(); ++i) input.children[i].name = std::format("c{}", i);
    input_ = ToArrowSchema(input);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto name = expr::Expression::Parse(input.children[i].name, expr::Dialect::kUser);
      Add(columns[i], BoundExpression::Bind(name, input).AssignedTo(columns[i], matching));
    }
  }

  void Add(const Field& column, BoundExpression value) {
    fields_.push_back(IncomingField(column));
    values_.push_back(std::move(value));
  }

  ArrowSchemaPtr schema() const override { return arrow::schema(fields_); }

  BatchPtr Next() override {
    const BatchPtr batch = rows_->Next();
    if (!batch) return nullptr;
    const BatchPtr input = arrow::RecordBatch::Make(input_, batch->num_rows(), batch->columns());
    arrow::ArrayVector arrays;
    for (const BoundExpression& value : values_) arrays.push_back(value.Evaluate(*input));
    return arrow::RecordBatch::Make(schema(), batch->num_rows(), std::move(arrays));
  }

 private:
  std::unique_ptr<BatchSource> rows_;
  ArrowSchemaPtr input_;
  arrow::FieldVector fields_;
  std::vector<BoundExpression> values_;
};

/// Turns VALUES into batches. A column that is DEFAULT throughout is left for the write to fill.
class ValueRows final : public BatchSource {
 public:
  ValueRows(const Values& values, std::span<const Field> columns, const expr::Context& expressions)
      : values_(values), expressions_(expressions) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto is_given = [i](const std::vector<Cell>& row) { return row[i].has_value(); };
      if (std::ranges::none_of(values, is_given)) continue;
      const Field& column = columns[i];
      if (!std::ranges::all_of(values, is_given) &&
          (IdentityColumn::Of(column) || column.metadata.contains(column_key::kGeneration))) {
        Fail(ErrorCode::kUnsupportedFeature,
             "the generated column {} has DEFAULT in some rows and a value in others, which is not "
             "supported. Use one INSERT for each kind of row.",
             Quoted(column.name));
      }
      positions_.push_back(i);
      columns_.push_back(column);
    }
  }

  const std::vector<Field>& columns() const { return columns_; }

  ArrowSchemaPtr schema() const override {
    arrow::FieldVector fields;
    for (const Field& column : columns_) fields.push_back(IncomingField(column));
    return arrow::schema(std::move(fields));
  }

  BatchPtr Next() override {
    const auto rows = std::span(values_).subspan(
        next_row_, std::min(kValueRowsPerBatch, values_.size() - next_row_));
    if (rows.empty()) return nullptr;
    next_row_ += rows.size();
    arrow::ArrayVector arrays;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      arrow::ArrayVector cells;
      for (const std::vector<Cell>& row : rows)
        cells.push_back(Evaluate(row[positions_[i]], columns_[i]));
      arrays.push_back(JoinArrays(cells));
    }
    return arrow::RecordBatch::Make(schema(), std::ssize(rows), std::move(arrays));
  }

 private:
  ArrayPtr Evaluate(const Cell& cell, const Field& column) const {
    if (!cell) {
      const auto value = DefaultValue(column, expressions_);
      return value ? value->EvaluateAlone()
                   : Unwrap(arrow::MakeArrayOfNull(ToArrowType(column.type), 1));
    }
    const expr::Syntax& root = cell->root();
    if (column.type.kind == TypeKind::kVariant && root.form == expr::Form::kCall &&
        root.text == "parse_json" && root.operands.size() == 1) {
      const expr::Expression text(std::make_shared<const expr::Syntax>(root.operands[0]));
      return ParseJsonToVariants(Evaluate(text, {column.name, {TypeKind::kString}}));
    }
    return BoundExpression::Bind(*cell, Type::Struct({}), expressions_)
        .AssignedTo(column, FieldMatching::kByPosition)
        .EvaluateAlone();
  }

  const Values& values_;
  const expr::Context& expressions_;
  std::vector<std::size_t> positions_;
  std::vector<Field> columns_;
  std::size_t next_row_ = 0;
};

class Inserter {
 public:
  Inserter(const Insert& insert, Execution& execution)
      : insert_(insert),
        execution_(execution),
        transaction_(execution.Begin(insert.table)),
        expressions_(Internals::LogOf(transaction_).expressions()),
        table_(Internals::LogOf(transaction_).WritableView()->definition) {}

  void Write() {
    for (const Insert::Partition& partition : insert_.partitions) AddPartition(partition);
    const auto* query = std::get_if<Query>(&insert_.rows);
    auto rows = query != nullptr ? Assign(*query) : Assign(std::get<Values>(insert_.rows));
    for (const auto& [column, value] : fixed_) rows->Add(table_->schema.children[column], value);
    transaction_.Write(Internals::MakeStream(std::move(rows)), Options());
  }

 private:
  void AddPartition(const Insert::Partition& partition) {
    const int index = RequireColumn(table_->schema, partition.column);
    if (!table_->IsPartitionColumn(index) || fixed_.contains(index)) {
      Fail(ErrorCode::kInvalidArgument,
           "PARTITION names {}. Name only partition columns, each once; the table has: {}.",
           Quoted(partition.column),
           table_->partition_columns.empty() ? "none" : Join(table_->metadata.partition_columns));
    }
    if (!partition.value) return;
    const Field& column = table_->schema.children[index];
    const auto given = BoundExpression::Bind(*partition.value, Type::Struct({}), expressions_);
    const auto stored = given.AssignedTo(column, FieldMatching::kByPosition);
    const bool is_exact = column.type.is_integral() || column.type.kind == TypeKind::kDecimal;
    const auto is_changed = [&] {
      const BoundExpression differs(
          expr::MakeComparison(expr::Comparison::kNotEqual, given.node(), stored.node()));
      return expr::Reader(*differs.EvaluateAlone()).Is(0, true);
    };
    if (is_exact && given.type().is_numeric() && is_changed()) {
      Fail(ErrorCode::kInvalidValue,
           "{} is no value of the partition column {}, which is {}. Give one that is.",
           partition.value->ToSql(), Quoted(column.name), ToString(column.type));
    }
    fixed_.emplace(index, stored);
  }

  std::vector<Field> ColumnsNamed(const std::vector<std::string>& names) const {
    std::vector<Field> columns;
    for (const std::string& name : names) {
      const int index = RequireColumn(table_->schema, name);
      const Field& column = table_->schema.children[index];
      if (fixed_.contains(index) || std::ranges::contains(columns, column.name, &Field::name)) {
        Fail(ErrorCode::kSchemaMismatch, "column {} is given twice. Give it once.",
             Quoted(column.name));
      }
      columns.push_back(column);
    }
    return columns;
  }

  std::vector<Field> ColumnsByPosition(std::size_t count) const {
    std::vector<std::string> names;
    for (int i = 0; i < std::ssize(table_->schema.children); ++i) {
      if (!fixed_.contains(i)) names.push_back(table_->schema.children[i].name);
    }
    if (insert_.columns) names = *insert_.columns;
    if (count != names.size()) {
      Fail(ErrorCode::kSchemaMismatch,
           "each row has {} value{}, but needs {}: for {}. Give one for each, or list the columns "
           "that are given.",
           count, count == 1 ? "" : "s", names.size(), Join(names));
    }
    return ColumnsNamed(names);
  }

  std::unique_ptr<AssignedRows> Assign(const Query& query) const {
    std::unique_ptr<BatchSource> rows = execution_.Read(query);
    const auto columns = insert_.by_name ? ColumnsNamed(rows->schema()->field_names())
                                         : ColumnsByPosition(rows->schema()->num_fields());
    return std::make_unique<AssignedRows>(
        std::move(rows), columns,
        insert_.by_name ? FieldMatching::kByNameOrNull : FieldMatching::kByPosition);
  }

  std::unique_ptr<AssignedRows> Assign(const Values& values) const {
    auto rows =
        std::make_unique<ValueRows>(values, ColumnsByPosition(values[0].size()), expressions_);
    const std::vector<Field> columns = rows->columns();
    return std::make_unique<AssignedRows>(std::move(rows), columns, FieldMatching::kByPosition);
  }

  /// True of the rows in the partitions that have the fixed values.
  std::string FixedPartitions() const {
    std::vector<std::string> terms;
    for (const auto& [index, value] : fixed_) {
      const Field& column = table_->schema.children[index];
      const expr::Constant constant = expr::ConstantAt(*value.EvaluateAlone(), column.type, 0);
      // A partition value that is empty is stored as null.
      const bool is_null = expr::IsNull(constant) || constant == expr::Constant(std::string());
      terms.push_back(expr::InBackticks(column.name) +
                      (is_null ? " IS NULL" : " = " + expr::LiteralToSql(column.type, constant)));
    }
    return Join(terms, " AND ");
  }

  WriteOptions Options() const {
    WriteOptions options{.replace_where = insert_.replace_where, .control = execution_.control()};
    if (insert_.overwrite || insert_.replace_where) options.mode = WriteMode::kOverwrite;
    if (!insert_.overwrite) return options;
    if (execution_.session().overwrites_dynamically &&
        fixed_.size() < table_->partition_columns.size()) {
      options.mode = WriteMode::kOverwritePartitions;
    } else if (!fixed_.empty()) {
      options.replace_where = FixedPartitions();
    }
    return options;
  }

  const Insert& insert_;
  Execution& execution_;
  Transaction& transaction_;
  const expr::Context& expressions_;
  DefinitionPtr table_;
  /// The values that PARTITION gives, by column.
  std::map<int, BoundExpression> fixed_;
};

}  // namespace

SqlResult Run(const Insert& insert, Execution& execution) {
  Inserter(insert, execution).Write();
  return {.commit = execution.Commit()};
}

}  // namespace fluvial::sql
