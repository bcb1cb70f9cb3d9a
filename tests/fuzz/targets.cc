#include "targets.h"

#include <sys/mman.h>

#include <stdexcept>

#include "base/file_descriptor.h"
#include "base/uri.h"
#include "expr/expression.h"
#include "formats/read/read_files.h"
#include "log/json_log.h"
#include "log/table_state.h"
#include "ops/define/new_columns.h"
#include "protocol/arrow_types.h"
#include "protocol/deletion_vector.h"
#include "protocol/partition_values.h"
#include "protocol/schema_json.h"
#include "protocol/statistics.h"
#include "sql/parse/parse.h"
#include "sql/parse/script.h"
#include "support/arrays.h"

namespace fluvial::fuzz {
namespace {

void RequireRule(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

/// For parsing what was printed, where a refusal is a bug.
template <typename Function>
auto Unrefused(const Function& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kLimitExceeded) throw;
    throw std::logic_error(std::string("what was printed is refused: ") + error.what());
  }
}

const Schema& SampleSchema() {
  static const Schema kSchema = PlainField({"row", kSampleColumns}).type;
  return kSchema;
}

const arrow::RecordBatch& SampleRows() {
  static const BatchPtr kRows = BatchOf(ToArrowSchema(SampleSchema())->fields(), R"([
      [7, 40, 1.5, "12.34", "héllo, World", true, 19000, 1700000000000000, 1, "ab", 0.5,
       "1.0000000000", 3, [1, null], [["k", 1]], [1, "z"]],
      [0, -1, 0, "-0.01", "", false, -719162, -1, 0, "", -0.0, "0.0000000000", -128, [], [], [null, null]],
      [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null]])");
  return *kRows;
}

void ParseSql(std::string_view input) {
  for (const SqlStatement& statement : sql::SplitScript(input).statements)
    sql::ParseStatement(statement);
}

void ParseExpression(std::string_view input) {
  const auto parsed = expr::Expression::Parse(input, expr::Dialect::kUser);
  const std::string printed = parsed.ToSql();
  for (const expr::Dialect dialect : {expr::Dialect::kUser, expr::Dialect::kStored})
    RequireRule(
        Unrefused([&] { return expr::Expression::Parse(printed, dialect); }).ToSql() == printed,
        "an expression is printed as another");
  const ArrayPtr values =
      expr::BoundExpression::Bind(parsed, SampleSchema(), {.now_micros = 0}).Evaluate(SampleRows());
  RequireRule(values->length() == SampleRows().num_rows() && values->ValidateFull().ok(),
              "an expression's values are malformed");
}

void ParseLog(std::string_view input) {
  const TableState state =
      TableState().After(ParseJsonLog(std::string(input), "commit", 1), 0, "/table");
  std::vector<StatisticsColumn> columns;
  for (const Field& field : state.definition->schema.children)
    columns.push_back({{field.name}, field.type});
  StatisticsParser statistics(columns);
  state.files.ForEachLive({}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
    const FileAction file = files->Action(row);
    statistics.Parse(file.statistics.value_or(""));
    ResolveLogPath("/table", file.path);
    if (file.deletion_vector && !LocateVector(*file.deletion_vector, "/table"))
      DecodeInlineVector(*file.deletion_vector);
  });
}

void ParseSchemaJson(std::string_view input) {
  const std::string printed = SchemaToJson(ParseSchema(input));
  const Schema again = Unrefused([&] { return ParseSchema(printed); });
  RequireRule(SchemaToJson(again) == printed, "a schema is printed as another");
  ToArrowSchema(again);
}

/// The first byte chooses the type.
void ParsePartition(std::string_view input) {
  constexpr std::size_t kFlatColumns = 13;
  if (input.empty()) return;
  const Field& column =
      SampleSchema().children[static_cast<unsigned char>(input[0]) % kFlatColumns];
  const std::string text(input.substr(1));
  const std::string folder = PartitionFolder({{text, text}});
  RequireRule(folder.find('/') + 1 == folder.size() && folder != "../" && !folder.contains('\0') &&
                  folder.size() <= 256,
              "a partition is not one folder");
  const auto printed = FormatPartitionValue(ParsePartitionValue(text, column), column);
  RequireRule(Unrefused([&] {
                return FormatPartitionValue(ParsePartitionValue(printed, column), column);
              }) == printed,
              "a partition value is printed as another");
}

/// A bitmap goes straight to its parser too, since no fuzzer gets past a checksum.
void ParseVector(std::string_view input) {
  if (const auto rows = RowSet::Parse(input)) {
    const auto again = RowSet::Parse(rows->Serialize());
    RequireRule(again && again->size() == rows->size(), "a deletion vector is written as another");
    RequireRule(rows->Mask(0, 70'000, true)->true_count() ==
                    70'000 - rows->Mask(0, 70'000, false)->true_count(),
                "a vector's masks disagree");
    return;
  }
  if (input.size() < 2) return;
  DeletionVectorDescriptor vector{std::string(1, input[0]), std::string(input.substr(2)), 1,
                                  static_cast<std::int32_t>(input.size() - 2) / 5 * 4, input[1]};
  if (input[0] == 'f') {
    vector.size_bytes = static_cast<std::int32_t>(input.size()) - 10;
    DecodeVector(vector, input.substr(2));
  } else if (!LocateVector(vector, "/table")) {
    DecodeInlineVector(vector);
  }
}

void ParseCsv(std::string_view input) {
  FileDescriptor file(memfd_create("input", 0), "the input");
  file.WriteAll(input);
  const std::string path = std::format("/proc/self/fd/{}", file.get());
  const auto rows = formats::ReadRowsFromFiles(
      {&path, 1}, {.format = FileFormat::kCsv, .resources = {.threads = 1}}, nullptr);
  while (const BatchPtr batch = rows->Next())
    RequireRule(batch->ValidateFull().ok(), "a CSV file's rows are malformed");
}

void ParseUri(std::string_view input) {
  RequireRule(PercentDecode(EncodeLogPath(input)) == input, "a path does not survive its encoding");
  DecodeLogPath(input);
  ResolveLogPath("s3://bucket/table", input);
  const std::string location = LocationOf(input);
  RequireRule(ParentOf(location).size() <= location.size(), "a parent is longer than its child");
  if (IsRemote(location)) SplitUri(location);
  UriOf(location);
}

}  // namespace

bool Target::Run(std::string_view input) const {
  try {
    parse(input);
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kBug) throw;
    return false;
  }
}

std::vector<Target> Targets() {
  return {{"sql", ParseSql, SqlSeeds},
          {"expression", ParseExpression, ExpressionSeeds},
          {"log", ParseLog, LogSeeds},
          {"schema", ParseSchemaJson, SchemaSeeds},
          {"partition_value", ParsePartition, PartitionValueSeeds},
          {"deletion_vector", ParseVector, DeletionVectorSeeds},
          {"csv", ParseCsv, CsvSeeds},
          {"uri", ParseUri, UriSeeds}};
}

}  // namespace fluvial::fuzz
