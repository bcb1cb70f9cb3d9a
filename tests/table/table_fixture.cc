#include "table_fixture.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <arrow/scalar.h>

#include "base/control.h"
#include "log/commit_checksum.h"

namespace fluvial {
namespace {

std::vector<Json> LinesOf(const std::string& path) {
  std::vector<Json> lines;
  std::istringstream text(ReadText(path));
  for (std::string line; std::getline(text, line);) lines.push_back(Json::parse(line));
  return lines;
}

}  // namespace

Stream Rows(const arrow::FieldVector& fields, std::string_view json) {
  return Internals::MakeStream(BatchOf(fields, json));
}

Stream IdRows(const Ids& ids) {
  Json rows = Json::array();
  for (const std::int64_t id : ids) rows.push_back({id});
  return Rows({arrow::field("id", arrow::int64())}, rows.dump());
}

Stream IdRows(const Ids& ids, const std::string& p) {
  Json rows = Json::array();
  for (const std::int64_t id : ids) rows.push_back({id, p});
  return Rows({arrow::field("id", arrow::int64()), arrow::field("p", arrow::utf8())}, rows.dump());
}

BatchPtr Collect(Stream rows) {
  const auto source = Internals::TakeSource(std::move(rows));
  std::vector<BatchPtr> batches = {Unwrap(arrow::RecordBatch::MakeEmpty(source->schema()))};
  while (const BatchPtr batch = source->Next()) {
    Check(batch->ValidateFull());
    batches.push_back(batch);
  }
  return Unwrap(arrow::ConcatenateRecordBatches(batches));
}

Ids SortedIds(Stream rows) {
  const auto column =
      std::static_pointer_cast<arrow::Int64Array>(Collect(std::move(rows))->column(0));
  Ids ids(column->raw_values(), column->raw_values() + column->length());
  std::ranges::sort(ids);
  return ids;
}

Texts ColumnTexts(Stream rows, const std::string& column) {
  const ArrayPtr values = Collect(std::move(rows))->GetColumnByName(column);
  if (!values) return {"no column " + column};
  Texts texts;
  for (std::int64_t row = 0; row < values->length(); ++row)
    texts.push_back(Unwrap(values->GetScalar(row))->ToString());
  return texts;
}

std::string ReadText(const std::string& path) {
  return ReadWholeFile(*StoreFor(path, SystemEnvironment()), path);
}

void WriteText(const std::string& path, std::string_view text) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

TableContext TableTest::Context(Resources resources) const {
  return TableContext::AtPath(location_, store_, environment_, Resolve(resources));
}

Ids TableTest::ReadIds(const std::optional<std::string>& filter) const {
  return SortedIds(Open().Latest().Scan({.columns = Texts{"id"}, .filter = filter}));
}

std::string TableTest::LogFile(Version version, std::string_view ending) const {
  return std::format("{}/_delta_log/{:020}{}", path_, version, ending);
}

std::vector<Json> TableTest::Actions(Version version, std::string_view kind) const {
  std::vector<Json> actions;
  for (const Json& line : LinesOf(LogFile(version))) {
    if (const Json* action = FindMember(line, kind)) actions.push_back(*action);
  }
  return actions;
}

void TableTest::CommitLines(Version version, const std::vector<Json>& lines) const {
  std::string text;
  for (const Json& line : lines) text += line.dump() + "\n";
  WriteText(LogFile(version), text);
}

void TableTest::EditCommit(Version version, std::string_view kind,
                           const std::function<void(Json&)>& edit) const {
  std::vector<Json> lines = LinesOf(LogFile(version));
  for (Json& line : lines) {
    if (line.contains("commitInfo")) line["commitInfo"].erase(kCommitChecksumField);
    if (line.contains(kind)) edit(line[kind]);
  }
  CommitLines(version, lines);
  std::filesystem::remove(LogFile(version, ".crc"));
}

Texts TableTest::DataFilesOnDisk() const {
  Texts files;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path_, no_folder)) {
    const std::string relative = entry.path().string().substr(path_.size() + 1);
    if (entry.is_regular_file() && !relative.starts_with("_delta_log/")) files.push_back(relative);
  }
  std::ranges::sort(files);
  return files;
}

int TableTest::FilesOpenedBy(const std::string& filter) const {
  const Snapshot snapshot = Open().Latest();
  store_->TakeRequests();
  Collect(snapshot.Scan({.filter = filter}));
  std::set<std::string> opened;
  for (const Request& request : store_->TakeRequests()) {
    if (request.Is("open", ".parquet")) opened.insert(request.location);
  }
  return static_cast<int>(opened.size());
}

}  // namespace fluvial
