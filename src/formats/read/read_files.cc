#include "formats/read/read_files.h"

#include <algorithm>
#include <deque>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "base/control.h"
#include "base/text.h"
#include "formats/file_type.h"
#include "formats/read/columnar_file.h"
#include "formats/read/text_rows.h"
#include "formats/read/type_names.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "protocol/schema_rules.h"

namespace fluvial::formats {
namespace {

void Validate(std::span<const std::string> paths, const ReadFileOptions& options) {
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
  require(mark == '.' || mark == ',', "there is no such decimal mark. Give a point or a comma.");
  require(options.skip_rows.value_or(0) >= 0 && options.skip_after_header.value_or(0) >= 0 &&
              options.skip_footer.value_or(0) >= 0,
          "cannot skip a negative number of lines. Give 0 or more.");
}

bool IsColumnar(const InputFile& file) {
  return file.format() == FileFormat::kParquet || file.format() == FileFormat::kArrow;
}

/// Changes `type` to hold the values of `other` too, where a wider type or a null is all it takes.
void Widen(Type& type, const Type& other) {
  if (IsWidening(type, other) && !type.is_nested()) type = other;
  if (type.kind != other.kind) return;
  for (Field& child : type.children) {
    child.nullable = type.kind != TypeKind::kMap || &child != type.children.data();
    if (const auto index = other.Find(child.name)) Widen(child.type, other.children[*index].type);
  }
}

/// The rows of all the files, in the columns of all of them.
class FilesSource final : public BatchSource {
 public:
  FilesSource(std::span<const std::string> paths, ReadFileOptions options, const Schema* table)
      : options_(std::move(options)), notices_(options_.on_notice) {
    options_.resources = Resolve(options_.resources);
    options_.table.reset();
    for (const std::string& path : paths) {
      CheckStop(options_.control);
      bytes_total_ += files_.emplace_back(path, options_).input.stored_bytes();
    }
    if (files_.size() == 1 && IsColumnar(files_[0].input) && options_.column_types.empty()) {
      columnar_ = ReadColumnarFile(files_[0].input, options_.control);
      schema_ = columnar_->schema();
      is_started_ = true;
      return;
    }
    ChooseKnownTypes(table);
    ChooseColumns(table);
  }

  ArrowSchemaPtr schema() const override { return schema_; }

  BatchPtr Next() override {
    for (; current_ < files_.size(); ++current_, is_started_ = false) {
      File& file = files_[current_];
      if (!std::exchange(is_started_, true)) Start(file);
      while (BatchPtr batch = file.text ? NextOfText(file) : NextOfColumnar(file)) {
        rows_ += batch->num_rows();
        // How far into a columnar file the reading has come is not known.
        const std::int64_t total = file.text || files_.size() > 1 ? bytes_total_ : 0;
        ReportProgress(options_.control,
                       {"importing", rows_, bytes_before_ + bytes_in_file_, total});
        if (batch->num_rows() > 0) return batch;
      }
      file.text.reset();
      columnar_.reset();
      bytes_before_ += file.input.stored_bytes();
      bytes_in_file_ = 0;
    }
    return nullptr;
  }

 private:
  struct File {
    File(const std::string& path, const ReadFileOptions& options) : input(path, options) {}

    InputFile input;
    std::unique_ptr<TextRows> text;
    std::vector<std::string> columns;
  };

  /// The table's types, those of the files that have their own, and over both the user's.
  void ChooseKnownTypes(const Schema* table) {
    Schema columnar = Type::Struct({});
    for (File& file : files_) {
      if (!IsColumnar(file.input)) continue;
      const Schema own = FromArrowSchema(*ReadColumnarFile(file.input, options_.control)->schema());
      for (const Field& field : own.children) file.columns.push_back(field.name);
      columnar = MergeSchemas(columnar, own);
      Widen(columnar, own);
    }
    known_.type = table != nullptr ? MergeSchemas(*table, columnar) : columnar;
    std::vector<Field>& fields = known_.type.children;
    NameIndex names(known_.type);
    for (const auto& [name, type_name] : options_.column_types) {
      const auto index = names.FindExact(name);
      if (!index) names.AddExact(name, static_cast<int>(fields.size()));
      (index ? fields[*index] : fields.emplace_back(name)).type = ParseTypeName(type_name);
    }
    known_plan_ = std::make_unique<ColumnPlan>(known_, FileSpellings{});
    known_plan_->names = std::move(names);
  }

  void ChooseColumns(const Schema* table) {
    ColumnProfile all("", known_plan_.get());
    PassProgress progress{.activity = "analyzing", .bytes_total = bytes_total_};
    for (File& file : files_) {
      if (IsColumnar(file.input)) {
        for (const std::string& name : file.columns) all.ExactChild(name);
      } else {
        file.text = std::make_unique<TextRows>(file.input, options_, *known_plan_, notices_);
        all.Merge(file.text->Survey(progress));
        file.columns = file.text->columns();
      }
      progress.bytes_before += file.input.stored_bytes();
    }
    columns_ = Type::Struct({});
    for (const ColumnProfile& column : all.children()) {
      columns_.children.push_back(column.InferField(notices_, column.name()));
      // As the file spells it, not --type. A write gives a table's column the table's spelling.
      columns_.children.back().name = column.name();
    }
    if (columns_.children.empty()) {
      if (table == nullptr) {
        Fail(ErrorCode::kInvalidInput, "{} has no columns to make a table of. Check the file.",
             files_[0].input.name());
      }
      columns_ = *table;
    }
    names_ = NameIndex(columns_);
    for (const auto& [name, type_name] : options_.column_types) {
      RequireColumn(columns_, name);
    }
    for (const File& file : files_) NoteMissingColumns(file, table != nullptr ? *table : columns_);
    schema_ = ToArrowSchema(columns_);
  }

  void NoteMissingColumns(const File& file, const Schema& expected) {
    std::set<std::string> present;
    for (const std::string& name : file.columns) present.insert(FoldCase(name));
    std::vector<std::string> missing;
    for (const Field& field : expected.children) {
      if (present.contains(FoldCase(field.name))) continue;
      if (!field.nullable && !file.columns.empty()) {
        Fail(ErrorCode::kConstraintViolated, "{} lacks the column {}, which is NOT NULL. Add it.",
             file.input.name(), Quoted(field.name));
      }
      missing.push_back(field.name);
    }
    if (missing.empty() || file.columns.empty()) return;
    notices_.Add(std::format("{} has no column {}.", file.input.name(), ListNames(missing)));
  }

  void Start(File& file) {
    if (file.text) return file.text->Start(columns_, names_);
    columnar_ = ReadColumnarFile(file.input, options_.control);
    InFile(file, [&] { conformer_.emplace(*columnar_->schema(), columns_); });
  }

  static void InFile(const File& file, const std::function<void()>& function) {
    try {
      function();
    } catch (const Error& error) {
      Fail(error.code(), "{}: {}", file.input.name(), error.what());
    }
  }

  BatchPtr NextOfColumnar(const File& file) {
    BatchPtr batch = columnar_->Next();
    if (batch && conformer_) InFile(file, [&] { batch = conformer_->Apply(*batch); });
    return batch;
  }

  BatchPtr NextOfText(const File& file) {
    const std::optional<ConvertedBlock> block = file.text->Next();
    if (!block) return nullptr;
    bytes_in_file_ = block->stored_bytes_read;
    const std::int64_t rows = block->rows->length;
    arrow::ArrayDataVector columns(columns_.children.size());
    for (std::size_t i = 0; i < file.columns.size(); ++i) {
      if (const auto index = names_.FindExact(file.columns[i])) {
        columns[*index] = block->rows->child_data[i];
      }
    }
    for (int i = 0; i < schema_->num_fields(); ++i) {
      if (!columns[i])
        columns[i] = Unwrap(arrow::MakeArrayOfNull(schema_->field(i)->type(), rows))->data();
    }
    return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
  }

  ReadFileOptions options_;
  Notices notices_;
  Field known_;
  std::unique_ptr<ColumnPlan> known_plan_;
  Schema columns_;
  NameIndex names_;
  ArrowSchemaPtr schema_;
  std::deque<File> files_;

  std::size_t current_ = 0;
  bool is_started_ = false;
  std::unique_ptr<BatchSource> columnar_;
  std::optional<Conformer> conformer_;
  std::int64_t rows_ = 0;
  std::int64_t bytes_total_ = 0;
  std::int64_t bytes_before_ = 0;
  std::int64_t bytes_in_file_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> ReadRowsFromFiles(std::span<const std::string> paths,
                                               const ReadFileOptions& options,
                                               const Schema* table) {
  Validate(paths, options);
  return std::make_unique<FilesSource>(paths, options, table);
}

}  // namespace fluvial::formats
