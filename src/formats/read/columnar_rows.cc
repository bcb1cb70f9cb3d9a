#include "formats/read/columnar_rows.h"

#include <functional>
#include <set>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "formats/read/type_names.h"
#include "protocol/arrow_types.h"

namespace fluvial::formats {
namespace {

void InFile(const InputFile& file, const std::function<void()>& function) {
  try {
    function();
  } catch (const Error& error) {
    Fail(error.code(), "{}: {}", file.name(), error.what());
  }
}

}  // namespace

Schema ReadColumnarSchema(const InputFile& file, const NameIndex& table_names, const Schema* table,
                          const ReadFileOptions& options) {
  const ArrowSchemaPtr stored = ReadColumnarFile(file, options.control)->schema();
  Schema schema = Type::Struct({});
  std::set<std::string> names;
  InFile(file, [&] {
    for (const auto& field : stored->fields()) {
      if (!names.insert(FoldCase(field->name())).second) {
        Fail(ErrorCode::kInvalidSchema,
             "there are two columns {}; letter case does not tell columns apart. Rename one.",
             Quoted(field->name()));
      }
      const bool is_chosen = FindChosenType(options.column_types, field->name()).has_value();
      schema.children.push_back(FromArrowField(*AsStorable(field, is_chosen)));
    }
  });
  for (Field& field : schema.children) {
    const auto index = table_names.Find(field.name);
    // A loose match gives way to a column that has the very name.
    if (index && names.insert(FoldCase(table->children[*index].name)).second)
      field.name = table->children[*index].name;
  }
  return schema;
}

ColumnarRows::ColumnarRows(const InputFile& input, Schema columns, const ColumnPlan& known,
                           const ReadFileOptions& options, Notices& notices)
    : input_(input),
      notices_(notices),
      source_(ReadColumnarFile(input, options.control)),
      rows_{"", std::move(columns)} {
  const ArrowSchemaPtr stored = source_->schema();
  FileSpellings spellings{SpellingOfOptions(options, DecimalMark::kProbablyPoint, false)};
  for (int i = 0; i < stored->num_fields(); ++i) {
    // --decimal-comma is about the file's text, not about how its numbers are printed here.
    const auto field = AsStorable(stored->field(i), /*is_chosen=*/true);
    if (FromArrowField(*field).type.kind == TypeKind::kString) continue;
    spellings.by_path[FoldCase(rows_.type.children[i].name)].mark = DecimalMark::kPoint;
  }
  plan_ = std::make_unique<ColumnPlan>(rows_, spellings);
  plan_->TakeOrigins(&known, options.column_types);
  InFile(input, [&] {
    for (int i = 0; i < stored->num_fields(); ++i)
      converters_.emplace_back(stored->field(i), plan_->children[i]);
  });
}

std::shared_ptr<arrow::ArrayData> ColumnarRows::Next() {
  const BatchPtr batch = source_->Next();
  if (!batch) {
    notices_.Add(input_.name(), value_notes_);
    return nullptr;
  }
  arrow::ArrayDataVector columns;
  InFile(input_, [&] {
    for (int i = 0; i < batch->num_columns(); ++i) {
      columns.push_back(
          converters_[i].Apply(batch->column(i), rows_done_ + 1, value_notes_)->data());
    }
  });
  rows_done_ += batch->num_rows();
  return arrow::ArrayData::Make(plan_->arrow_type, batch->num_rows(), {nullptr}, std::move(columns),
                                0);
}

}  // namespace fluvial::formats
