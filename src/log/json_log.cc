#include "log/json_log.h"

#include <algorithm>

#include <arrow/builder.h>
#include <simdjson.h>

#include "base/text.h"
#include "base/work_queue.h"
#include "log/commit_checksum.h"
#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

namespace dom = simdjson::dom;

/// A large commit is parsed in pieces of about this size, on all threads.
constexpr std::size_t kPieceBytes = 4 << 20;

template <typename T>
T As(dom::element value, std::string_view key) {
  T result{};
  if (value.get(result) != simdjson::SUCCESS)
    Fail(ErrorCode::kCorruptLog, "the field '{}' has the wrong type", key);
  return result;
}

std::optional<FileActionKind> FileActionNamed(std::string_view key) {
  if (key == "add") return FileActionKind::kAdd;
  if (key == "remove") return FileActionKind::kRemove;
  if (key == "cdc") return FileActionKind::kChangeData;
  return std::nullopt;
}

/// Appends file actions straight to Arrow columns. Most fields are absent from most actions, so a
/// column is padded with nulls only when it next gets a value.
class FileColumns {
 public:
  FileColumns() {
    for (const Field& field : FileBatch::Columns().children) {
      builders_.push_back(Unwrap(arrow::MakeBuilder(ToArrowType(field.type))));
    }
  }

  void Append(FileActionKind kind, dom::object action) {
    Check(Column<arrow::Int8Builder>(FileBatch::kKind).Append(std::to_underlying(kind)));
    for (const auto [key, value] : action) {
      if (!value.is_null()) AppendField(kind, key, value);
    }
    ++rows_;
  }

  FileBatchPtr Finish() {
    std::vector<ArrayPtr> columns;
    for (const auto& builder : builders_) {
      Check(builder->AppendNulls(rows_ - builder->length()));
      columns.push_back(Unwrap(builder->Finish()));
    }
    return std::make_shared<const FileBatch>(std::move(columns));
  }

 private:
  void AppendField(FileActionKind kind, std::string_view key, dom::element value) {
    const auto text = [&](FileBatch::Column column) {
      Check(Column<arrow::StringBuilder>(column).Append(As<std::string_view>(value, key)));
    };
    const auto number = [&](FileBatch::Column column) {
      Check(Column<arrow::Int64Builder>(column).Append(As<std::int64_t>(value, key)));
    };
    if (key == "path") return text(FileBatch::kPath);
    if (key == "stats") return text(FileBatch::kStatistics);
    if (key == "size") return number(FileBatch::kSize);
    if (key == (kind == FileActionKind::kRemove ? "deletionTimestamp" : "modificationTime"))
      return number(FileBatch::kTime);
    if (key == "partitionValues")
      return AppendMap(FileBatch::kPartitionValues, As<dom::object>(value, key));
    if (key == "dataChange")
      return Check(
          Column<arrow::BooleanBuilder>(FileBatch::kDataChange).Append(As<bool>(value, key)));
    if (key == "tags") return AppendMap(FileBatch::kTags, As<dom::object>(value, key));
    if (key == "deletionVector") return AppendDeletionVector(As<dom::object>(value, key));
    if (key == "baseRowId") return number(FileBatch::kBaseRowId);
    if (key == "defaultRowCommitVersion") return number(FileBatch::kDefaultRowCommitVersion);
    if (key == "clusteringProvider") return text(FileBatch::kClusteringProvider);
  }

  void AppendMap(FileBatch::Column column, dom::object entries) {
    auto& maps = Column<arrow::MapBuilder>(column);
    auto& values = static_cast<arrow::StringBuilder&>(*maps.item_builder());
    Check(maps.Append());
    for (const auto [key, value] : entries) {
      Check(static_cast<arrow::StringBuilder&>(*maps.key_builder()).Append(key));
      if (value.is_null()) {
        Check(values.AppendNull());
      } else {
        Check(value.is_string() ? values.Append(As<std::string_view>(value, key))
                                : values.Append(simdjson::minify(value)));
      }
    }
  }

  void AppendDeletionVector(dom::object vector) {
    auto& vectors = Column<arrow::StructBuilder>(FileBatch::kDeletionVector);
    Check(vectors.Append());
    const auto& fields = FileBatch::Columns().children[FileBatch::kDeletionVector].type.children;
    for (int i = 0; i < std::ssize(fields); ++i) {
      const auto& [name, type, nullable, metadata] = fields[i];
      arrow::ArrayBuilder& builder = *vectors.field_builder(i);
      dom::element value;
      if (vector[name].get(value) != simdjson::SUCCESS || value.is_null()) {
        if (name != "offset") Fail(ErrorCode::kCorruptLog, "a deletion vector has no '{}'", name);
        Check(builder.AppendNull());
      } else if (type.kind == TypeKind::kString) {
        Check(
            static_cast<arrow::StringBuilder&>(builder).Append(As<std::string_view>(value, name)));
      } else if (const auto number = As<std::int64_t>(value, name); type.kind == TypeKind::kLong) {
        Check(static_cast<arrow::Int64Builder&>(builder).Append(number));
      } else {
        if (!std::in_range<std::int32_t>(number))
          Fail(ErrorCode::kCorruptLog, "the field '{}' is too large", name);
        Check(static_cast<arrow::Int32Builder&>(builder).Append(static_cast<std::int32_t>(number)));
      }
    }
  }

  template <typename Builder>
  Builder& Column(FileBatch::Column column) {
    auto& builder = static_cast<Builder&>(*builders_[column]);
    if (const std::int64_t missing = rows_ - builder.length(); missing != 0) {
      if (missing < 0) Fail(ErrorCode::kCorruptLog, "a file action has a field twice");
      Check(builder.AppendNulls(missing));
    }
    return builder;
  }

  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  std::int64_t rows_ = 0;
};

class PieceParser {
 public:
  /// At least SIMDJSON_PADDING readable bytes follow `line`.
  void ParseLine(std::string_view line) {
    dom::element root;
    simdjson::error_code error = parser_.parse(line.data(), line.size(), false).get(root);
    // Our other parser takes integers beyond 64 bits, which a field unknown to us may hold.
    if (error == simdjson::BIGINT_ERROR) error = parser_.parse(ToText(ParseJson(line))).get(root);
    if (error != simdjson::SUCCESS || !root.is_object())
      Fail(ErrorCode::kCorruptLog, "it is not a whole JSON object");
    bool has_other_action = false;
    for (const auto [key, value] : dom::object(root)) {
      if (value.is_null()) continue;
      if (const auto kind = FileActionNamed(key)) {
        if (!files_) files_.emplace();
        files_->Append(*kind, As<dom::object>(value, key));
      } else {
        has_other_action = true;
      }
    }
    if (has_other_action) actions_.Add(ParseJson(line));
  }

  LogActions Finish() {
    if (files_) actions_.files.push_back(files_->Finish());
    return std::move(actions_);
  }

 private:
  dom::parser parser_;
  std::optional<FileColumns> files_;
  LogActions actions_;
};

/// Removes and returns the text up to the first line end at or after `min_bytes`.
std::string_view TakeLines(std::string_view& text, std::size_t min_bytes) {
  const std::string_view lines = text.substr(0, text.find('\n', min_bytes));
  text.remove_prefix(std::min(lines.size() + 1, text.size()));
  return lines;
}

LogActions ParsePiece(std::string_view piece, const std::string& whole, std::string_view name) {
  PieceParser parser;
  const char* line_start = nullptr;
  try {
    while (!piece.empty()) {
      line_start = piece.data();
      const std::string_view line = TakeLines(piece, 0);
      if (line.starts_with('{') || !Trim(line).empty()) parser.ParseLine(line);
    }
    line_start = nullptr;
    return parser.Finish();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruptLog) throw;
    if (line_start == nullptr) FailDamagedLog(name, error.what());
    FailDamagedLog(name, std::format("line {}: {}", std::count(whole.data(), line_start, '\n') + 1,
                                     error.what()));
  }
}

}  // namespace

LogActions ReadJsonLog(Store& store, const std::string& location, std::optional<std::int64_t> size,
                       int threads) {
  std::string text = ReadWholeFile(store, location, size, simdjson::SIMDJSON_PADDING);
  if (Trim(text).empty()) FailDamagedLog(location, "it is empty");
  const bool is_changed = BreaksCommitChecksum(text);
  // First, since it can tell where the damage is.
  LogActions actions = ParseJsonLog(std::move(text), location, threads);
  if (!is_changed) return actions;
  Fail(ErrorCode::kChecksumMismatch,
       "the commit {} does not match the checksum inside it: it was cut short or changed. Restore "
       "it from a backup. If it is right as it is, take the field {} out of its first line.",
       location, kCommitChecksumField);
}

LogActions ParseJsonLog(std::string text, std::string_view name, int threads) {
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  std::vector<std::string_view> pieces;
  for (std::string_view rest = text; !rest.empty();) pieces.push_back(TakeLines(rest, kPieceBytes));
  std::vector<LogActions> parsed(pieces.size());
  ParallelFor(pieces.size(), threads,
              [&](std::size_t i) { parsed[i] = ParsePiece(pieces[i], text, name); });
  return LogActions::Joined(std::move(parsed));
}

std::string ActionLine(const char* name, const Json& action) {
  return ToText({{name, action}}) + "\n";
}

std::string ActionLines(std::span<const FileAction> files) {
  std::string lines;
  for (const FileAction& file : files) (lines += file.ToJsonLine()) += '\n';
  return lines;
}

Json ReadCommitInfo(Store& store, const std::string& location, std::optional<std::int64_t> size) {
  return ParseCommitInfo(ReadWholeFile(store, location, size), location);
}

Json ParseCommitInfo(std::string_view text, std::string_view location) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = TakeLines(rest, 0);
    if (!line.contains(R"("commitInfo")")) continue;
    try {
      const Json actions = ParseJson(line);
      if (const Json* info = FindMember(actions, "commitInfo");
          info != nullptr && info->is_object()) {
        Json shown = *info;
        shown.erase(kCommitChecksumField);
        return shown;
      }
    } catch (const Error& error) {
      FailDamagedLog(location, error.what());
    }
  }
  return Json::object();
}

void FailDamagedLog(std::string_view location, std::string_view cause) {
  Fail(ErrorCode::kCorruptLog,
       "the log file {} is damaged: {}. Restore it from a backup, or read an earlier version.",
       location, cause);
}

}  // namespace fluvial
