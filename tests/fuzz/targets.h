#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fluvial::fuzz {

/// One of Fluvial's own parsers.
struct Target {
  const char* name;
  /// Parses the input, and throws std::logic_error if the result breaks a rule, such as that
  /// printing and parsing again changes nothing.
  void (*parse)(std::string_view input);
  /// Inputs that it accepts.
  std::vector<std::string> (*seeds)();

  /// Returns whether it was accepted. Any refusal but an Error, or one for a bug, is thrown on.
  bool Run(std::string_view input) const;
};

std::vector<Target> Targets();

std::vector<std::string> SqlSeeds();
std::vector<std::string> ExpressionSeeds();
std::vector<std::string> LogSeeds();
std::vector<std::string> SchemaSeeds();
std::vector<std::string> PartitionValueSeeds();
std::vector<std::string> DeletionVectorSeeds();
std::vector<std::string> CsvSeeds();
std::vector<std::string> UriSeeds();

/// The columns that expressions and statistics may name, and the types of partition values.
inline constexpr const char* kSampleColumns =
    "STRUCT<i: INT, l: BIGINT, d: DOUBLE, m: DECIMAL(9,2), s: STRING, b: BOOLEAN, day: DATE, "
    "t: TIMESTAMP, n: TIMESTAMP_NTZ, raw: BINARY, f: FLOAT, w: DECIMAL(38,10), y: TINYINT, "
    "a: ARRAY<INT>, h: MAP<STRING,INT>, r: STRUCT<x: INT, z: STRING>>";

}  // namespace fluvial::fuzz
