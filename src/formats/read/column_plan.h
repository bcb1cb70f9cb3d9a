#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/arrow.h"
#include "formats/read/name_index.h"
#include "formats/read/spelling.h"
#include "protocol/schema.h"

namespace fluvial::formats {

/// The most columns, with the nested fields of each, that text files may have.
inline constexpr int kMaxColumns = 10'000;

/// Throws kLimitExceeded for more than that.
void RequireFewColumns(std::int64_t count);

/// The spellings in one file.
struct FileSpellings {
  Spelling usual;
  std::map<std::string, Spelling> by_path;  ///< By ChildPath, in folded case.
};

/// The name of a nested field in messages.
std::string ChildPath(const std::string& parent, const std::string& name);

/// Where the type of a column came from.
enum class TypeOrigin { kValues, kColumnarFile, kTable, kUser };

/// A field, with all that is needed to read its values from text. Threads may share it.
struct ColumnPlan {
  /// `planned` must outlive the plan. The root is a struct without a name.
  ColumnPlan(const Field& planned, const FileSpellings& spellings, std::string full_name = "");

  /// Of this field and all inside it.
  void SetOrigin(TypeOrigin from);

  void SetInExcerpt();

  /// Takes the origins of the fields that `known` has too, unless `column_types` names them.
  void TakeOrigins(const ColumnPlan* known, const std::map<std::string, std::string>& column_types);

  const Field* field;
  std::string path;
  ArrowTypePtr arrow_type;
  Spelling spelling;
  /// A user who chose the type accepts codes read as numbers, and times cut to microseconds.
  TypeOrigin origin = TypeOrigin::kValues;
  /// The table may then have earlier rows of the file, which is not to be imported whole.
  bool is_in_excerpt = false;
  std::vector<ColumnPlan> children;
  NameIndex names;  ///< Of a struct's children.
};

}  // namespace fluvial::formats
