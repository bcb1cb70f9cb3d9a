#include "formats/read/read_files.h"

#include <algorithm>
#include <deque>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "base/control.h"
#include "base/text.h"
#include "formats/read/columnar_rows.h"
#include "formats/read/partition_folders.h"
#include "formats/read/read_options.h"
#include "formats/read/text_rows.h"
#include "formats/read/type_names.h"
#include "protocol/arrow_types.h"
#include "protocol/column_metadata.h"
#include "protocol/schema_rules.h"

namespace fluvial::formats {
namespace {

/// Changes `type` to hold the values of `other` too, where a wider type or a null is all it takes.
void Widen(Type& type, const Type& other) {
  if (IsWidening(type, other) && !type.is_nested()) type = other;
  if ((type.is_integral() && other.is_floating()) || (type.is_floating() && other.is_integral())) {
    type = {TypeKind::kDouble};  // Each whole number is checked as it is converted.
  }
  if (type.kind != other.kind) return;
  for (Field& child : type.children) {
    child.nullable = type.kind != TypeKind::kMap || &child != type.children.data();
    if (const auto index = other.Find(child.name)) Widen(child.type, other.children[*index].type);
  }
}

/// Gives the nested fields that `column_types` names their types, and adds their paths to `found`.
void ChooseNestedTypes(Type& type, const std::string& path, const ReadFileOptions& options,
                       std::set<std::string>& found) {
  for (Field& child : type.children) {
    const std::string child_path = ChildPath(path, child.name);
    if (auto chosen = FindChosenType(options.column_types, child_path)) {
      child.type = std::move(*chosen);
      found.insert(FoldCase(child_path));
    }
    ChooseNestedTypes(child.type, child_path, options, found);
  }
}

/// The rows of all the files, in the columns of all of them.
class FilesSource final : public BatchSource {
 public:
  FilesSource(std::span<const std::string> paths, const Excerpt* excerpt, ReadFileOptions options,
              const Schema* table)
      : options_(std::move(options)), notices_(options_.on_notice) {
    options_.resources = Resolve(options_.resources);
    options_.table.reset();
    for (const std::string& path : paths) {
      CheckStop(options_.control);
      bytes_total_ += files_.emplace_back(path, options_).input.stored_bytes();
    }
    if (excerpt != nullptr) bytes_total_ += files_.emplace_back(*excerpt).input.stored_bytes();
    RequireOptionsApply(options_, std::ranges::any_of(files_, &InputFile::is_csv, &File::input),
                        !std::ranges::all_of(files_, &InputFile::is_columnar, &File::input));
    ChooseKnownTypes(table);
    ChooseColumns(table);
  }

  ArrowSchemaPtr schema() const override { return schema_; }

  std::int64_t surveyed_rows() const { return surveyed_rows_; }

  BatchPtr Next() override {
    for (; current_ < files_.size(); ++current_, is_started_ = false) {
      File& file = files_[current_];
      if (!std::exchange(is_started_, true)) Start(file);
      while (BatchPtr batch = NextOf(file)) {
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
    explicit File(const Excerpt& excerpt) : input(excerpt) {}

    std::vector<std::string> AllColumns() const {
      std::vector<std::string> all = columns;
      for (const PartitionFolder& folder : folders) all.push_back(folder.column);
      return all;
    }

    InputFile input;
    std::unique_ptr<TextRows> text;
    std::vector<std::string> columns;
    std::vector<PartitionFolder> folders;  // That are read as further columns.
  };

  /// The table's types, those of the files that have their own, and over both the user's.
  void ChooseKnownTypes(const Schema* table) {
    Schema columnar = Type::Struct({});
    const NameIndex table_names = table != nullptr ? NameIndex(*table) : NameIndex();
    for (File& file : files_) {
      if (!file.input.is_columnar()) continue;
      const Schema own = ReadColumnarSchema(file.input, table_names, table, options_);
      for (const Field& field : own.children) file.columns.push_back(field.name);
      // Alone, a file keeps its NOT NULLs.
      if (files_.size() == 1 && table == nullptr) {
        columnar = own;
      } else {
        columnar = MergeSchemas(columnar, own);
        Widen(columnar, own);
      }
    }
    known_.type = table != nullptr ? MergeSchemas(*table, columnar) : columnar;
    std::vector<Field>& fields = known_.type.children;
    const std::size_t from_table = table != nullptr ? table->children.size() : 0;
    const std::size_t with_files = fields.size();
    NameIndex names(known_.type);
    for (const auto& [name, type_name] : options_.column_types) {
      const auto index = names.FindExact(name);
      if (!index) names.AddExact(name, static_cast<int>(fields.size()));
      (index ? fields[*index] : fields.emplace_back(name)).type = ParseTypeName(type_name);
    }
    known_plan_ = std::make_unique<ColumnPlan>(known_, FileSpellings{});
    known_plan_->names = std::move(names);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const TypeOrigin other = i < with_files ? TypeOrigin::kColumnarFile : TypeOrigin::kUser;
      known_plan_->children[i].SetOrigin(i < from_table ? TypeOrigin::kTable : other);
    }
  }

  void ChooseColumns(const Schema* table) {
    ColumnProfile all("", known_plan_.get());
    PassProgress progress{.activity = "analyzing", .bytes_total = bytes_total_};
    for (File& file : files_) {
      if (file.input.is_columnar()) {
        for (const std::string& name : file.columns) all.ExactChild(name);
      } else {
        file.text = std::make_unique<TextRows>(file.input, options_, *known_plan_, notices_);
        all.Merge(file.text->Survey(progress));
        file.columns = file.text->columns();
      }
      all.Merge(SurveyFolders(file));
      if (table != nullptr && options_.refuse_new_columns) RequireTableColumns(file, *table);
      progress.bytes_before += file.input.stored_bytes();
    }
    surveyed_rows_ = all.occurrences();
    const InputFile& first = files_[0].input;
    const bool is_json_excerpt = first.excerpt() != nullptr && !first.is_csv();
    if (is_json_excerpt) AllowForOtherExcerpts(all, table);
    columns_ = Type::Struct({});
    for (const ColumnProfile& column : all.children()) {
      columns_.children.push_back(column.InferField(options_, notices_, column.name()));
      // As the file spells it, not --type. A write gives a table's column the table's spelling.
      columns_.children.back().name = column.name();
    }
    if (columns_.children.empty()) {
      if (table == nullptr) {
        Fail(ErrorCode::kInvalidInput, "{} has no columns to make a table of. Check the file.",
             files_[0].input.name());
      }
      columns_ = *table;
      std::erase_if(columns_.children, IsComputedByTable);
    }
    std::set<std::string> chosen;
    ChooseNestedTypes(columns_, "", options_, chosen);
    for (const auto& [name, type_name] : options_.column_types) {
      if (!chosen.contains(FoldCase(name)) && !is_json_excerpt) RequireColumn(columns_, name);
    }
    names_ = NameIndex(columns_);
    for (const File& file : files_) NoteMissingColumns(file, table != nullptr ? *table : columns_);
    schema_ = ToArrowSchema(columns_);
  }

  /// The keys that some JSON objects happen to have must not decide how they are read.
  void AllowForOtherExcerpts(ColumnProfile& rows, const Schema* table) const {
    for (const ColumnProfile& column : rows.children()) {
      if (column.known() == nullptr || !IsSuppliedByTable(*column.known()->field) ||
          column.occurrences() >= rows.occurrences())
        continue;
      Fail(ErrorCode::kSchemaMismatch,
           "{}: only some rows have {}, which the table would supply. Commit them apart.",
           files_[0].input.name(), Quoted(column.name()));
    }
    if (table != nullptr) return;
    for (const auto& [name, type_name] : options_.column_types) {
      if (!name.contains('.')) rows.ExactChild(name);
    }
  }

  ColumnProfile SurveyFolders(File& file) {
    ColumnProfile profile("", known_plan_.get());
    std::vector<std::string> left_out;
    for (PartitionFolder& folder : FindPartitionFolders(file.input.name())) {
      const auto is_same = [&](const std::string& name) {
        return EqualsIgnoringCase(name, folder.column);
      };
      if (std::ranges::any_of(file.columns, is_same)) continue;
      if (!options_.partition_folders) {
        left_out.push_back(folder.column);
        continue;
      }
      profile.ExactChild(folder.column)
          .values()
          .AddText(folder.value.value_or(""), {&file.input.name()}, FolderSpelling());
      file.folders.push_back(std::move(folder));
    }
    if (!left_out.empty() && !std::exchange(has_noted_folders_, true)) {
      notices_.Add(
          std::format("{} has {} only in the names of its folders. To read those as columns, give "
                      "--partition-folders.",
                      file.input.name(), ListNames(left_out)));
    }
    profile.Settle(FolderSpelling());
    return profile;
  }

  Spelling FolderSpelling() const {
    return {DecimalMark::kPoint, options_.date_order, options_.date_order.has_value()};
  }

  void RequireTableColumns(const File& file, const Schema& table) const {
    std::vector<std::string> extra = file.AllColumns();
    std::erase_if(extra, [&](const std::string& name) {
      const auto index = known_plan_->names.FindExact(name);
      return index && *index < std::ssize(table.children);
    });
    if (extra.empty()) return;
    std::vector<std::string> names;
    names.reserve(table.children.size());
    for (const Field& field : table.children) names.push_back(field.name);
    Fail(ErrorCode::kSchemaMismatch,
         "{}: the table has no column {}; it has {}. Rename or remove what is extra, or add it to "
         "the table with --merge-schema.",
         file.input.name(), ListNames(extra), ListNames(names));
  }

  void NoteMissingColumns(const File& file, const Schema& expected) {
    std::set<std::string> present;
    for (const std::string& name : file.AllColumns()) present.insert(FoldCase(name));
    std::vector<std::string> missing;
    for (const Field& field : expected.children) {
      if (present.contains(FoldCase(field.name)) || file.columns.empty()) continue;
      if ((IsSuppliedByTable(field) || options_.partial_rows) && columns_.Find(field.name)) {
        Fail(ErrorCode::kSchemaMismatch,
             "{} lacks the column {}, which another file has, so its rows would get null there. "
             "Take the files one at a time.",
             file.input.name(), Quoted(field.name));
      }
      if (IsSuppliedByTable(field)) continue;
      if (!field.nullable && !options_.partial_rows) {
        Fail(ErrorCode::kConstraintViolated, "{} lacks the column {}, which is NOT NULL. Add it.",
             file.input.name(), Quoted(field.name));
      }
      missing.push_back(field.name);
    }
    if (missing.empty()) return;
    notices_.Add(std::format("{} has no column {}.", file.input.name(), ListNames(missing)));
  }

  void Start(File& file) {
    if (file.text) return file.text->Start(columns_, names_);
    Schema own = Type::Struct({});
    for (const std::string& name : file.columns) {
      if (const auto index = names_.FindExact(name))
        own.children.push_back(columns_.children[*index]);
    }
    columnar_ = std::make_unique<ColumnarRows>(file.input, std::move(own), *known_plan_, options_,
                                               notices_);
  }

  /// A struct of the file's own columns, or null at its end.
  std::shared_ptr<arrow::ArrayData> NextStored(const File& file) {
    if (!file.text) return columnar_->Next();
    const std::optional<ConvertedBlock> block = file.text->Next();
    if (!block) return nullptr;
    bytes_in_file_ = block->stored_bytes_read;
    return block->rows;
  }

  BatchPtr NextOf(const File& file) {
    const auto stored = NextStored(file);
    if (!stored) return nullptr;
    const std::int64_t rows = stored->length;
    arrow::ArrayDataVector columns(columns_.children.size());
    for (std::size_t i = 0; i < file.columns.size(); ++i) {
      if (const auto index = names_.FindExact(file.columns[i]))
        columns[*index] = stored->child_data[i];
    }
    for (const PartitionFolder& folder : file.folders) {
      const int index = RequireColumn(columns_, folder.column);
      const ColumnPlan plan(columns_.children[index], {FolderSpelling()}, folder.column);
      columns[index] = RepeatFolderValue(folder, plan, rows, file.input.name())->data();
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
  bool has_noted_folders_ = false;
  std::int64_t surveyed_rows_ = 0;

  std::size_t current_ = 0;
  bool is_started_ = false;
  std::unique_ptr<ColumnarRows> columnar_;
  std::int64_t rows_ = 0;
  std::int64_t bytes_total_ = 0;
  std::int64_t bytes_before_ = 0;
  std::int64_t bytes_in_file_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> ReadRowsFromFiles(std::span<const std::string> paths,
                                               const ReadFileOptions& options,
                                               const Schema* table) {
  ValidateReadOptions(paths, options);
  return std::make_unique<FilesSource>(paths, nullptr, options, table);
}

ExcerptRows ReadRowsFromExcerpt(const Excerpt& excerpt, const ReadFileOptions& options,
                                const Schema* table) {
  auto source =
      std::make_unique<FilesSource>(std::span<const std::string>(), &excerpt, options, table);
  const std::int64_t count = source->surveyed_rows();
  return {std::move(source), count};
}

}  // namespace fluvial::formats
