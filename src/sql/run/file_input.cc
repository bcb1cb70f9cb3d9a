#include "sql/run/file_input.h"

#include <algorithm>
#include <filesystem>

#include "api/internals.h"
#include "base/uri.h"
#include "expr/literals.h"

namespace fluvial::sql {
namespace {

/// As Spark does, it leaves out what has a name that starts with a point or an underscore.
std::vector<std::string> FilesIn(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  // A partition's folder is as much the table's.
  for (std::filesystem::path root = folder;; root = root.parent_path()) {
    if (std::filesystem::exists(root / "_delta_log", error)) {
      Fail(ErrorCode::kInvalidArgument,
           "{} is a Delta table, whose files may hold rows that it no longer has. Read it as "
           "delta.{}.",
           root.native(), expr::InBackticks(root.native()));
    }
    if (root.has_filename() ? !root.filename().native().contains('=') : root == root.parent_path())
      break;
  }
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().native().find_first_of("._") == 0) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(error)) {
      files.push_back(entry->path());
    }
  }
  if (error) FailWithErrno(error.value(), "list", folder);
  if (files.empty())
    Fail(ErrorCode::kFileNotFound, "the folder {} has no files. Name one that has.", folder);
  std::ranges::sort(files);
  return files;
}

template <typename Read>
auto WithSqlAdvice(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kAmbiguousInput) throw;
    Fail(error.code(), "{} Such options are for `fluvial import`; in SQL, read_csv() has its own.",
         error.what());
  }
}

class FileRows final : public BatchSource {
 public:
  FileRows(const std::vector<std::string>& files, const ReadFileOptions& options)
      : rows_(Internals::TakeSource(WithSqlAdvice([&] { return ReadFiles(files, options); }))) {}

  ArrowSchemaPtr schema() const override { return rows_->schema(); }
  BatchPtr Next() override {
    return WithSqlAdvice([&] { return rows_->Next(); });
  }

 private:
  std::unique_ptr<BatchSource> rows_;
};

}  // namespace

Input OpenFiles(const TableName& name, ReadFileOptions options) {
  const std::string path = LocationOf(name.text);
  std::error_code error;
  options.partition_folders = std::filesystem::is_directory(path, error);
  const std::vector<std::string> files =
      options.partition_folders ? FilesIn(path) : std::vector{path};
  if (name.kind == TableName::Kind::kParquet) options.format = FileFormat::kParquet;
  if (name.kind == TableName::Kind::kCsv) options.format = FileFormat::kCsv;
  if (name.kind == TableName::Kind::kJson) options.format = FileFormat::kJsonLines;

  Input input = RestartedInput([=] { return std::make_unique<FileRows>(files, options); });
  const auto bytes = static_cast<std::int64_t>(std::filesystem::file_size(files[0], error));
  if (!error) input.estimated_rows = RowsOfBytes(bytes * std::ssize(files), input.schema);
  return input;
}

}  // namespace fluvial::sql
