#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/buffer_builder.h>

#include "formats/read/column_plan.h"
#include "formats/read/json_cursor.h"
#include "formats/read/notices.h"
#include "formats/read/scalar_reader.h"

namespace fluvial::formats {

/// An Error about one value, to which the parser adds the file and line.
class ValueError : public Error {
 public:
  ValueError(const Error& error, const std::string& column)
      : Error(error), column_(std::make_shared<std::string>(column)) {}

  const std::string& column() const { return *column_; }

 private:
  std::shared_ptr<std::string> column_;  // Shared, so that copying cannot throw.
};

/// Collects the values of one column, with all that is nested in it, as an Arrow array. A value
/// that does not fit throws ValueError, after which the builder is of no further use.
class ColumnBuilder {
 public:
  /// `null_values` are the JSON strings and numbers that mean null. Both must outlive the builder.
  ColumnBuilder(const ColumnPlan& plan, std::span<const std::string> null_values);

  std::vector<ColumnBuilder>& children() { return children_; }

  /// Makes room, where the number of values can be foreseen.
  void Reserve(std::int64_t values);

  void AppendNull();

  /// A CSV value or a JSON string. Blank text is null unless the column holds text. A nested value
  /// is written as JSON.
  void AppendText(std::string_view text);

  void AppendJson(JsonCursor& json);

  /// For a struct whose children have each been given a value.
  void EndStruct() { EndValue(); }

  std::shared_ptr<arrow::ArrayData> Finish(ValueNotes& notes);

 private:
  void EndValue() { ++length_; }
  void AppendPlaceholder();
  void AppendBytes(std::string_view bytes);
  void AppendOffset(std::int64_t offset);
  template <typename Stored, typename Value>
  bool AppendIfPresent(const std::optional<Value>& value);
  bool TryAppendScalar(std::string_view text, DecimalMark mark);
  void AppendScalar(std::string_view text, DecimalMark mark);
  void AppendEmbeddedJson(std::string_view text);
  void AppendJsonScalar(JsonCursor& json, JsonKind kind);
  void AppendJsonObject(JsonCursor& json);
  void AppendJsonEntries(JsonCursor& json);
  void AppendVariant(JsonCursor& json);
  ColumnBuilder& ChildFor(std::string_view key, std::size_t& expected);

  const ColumnPlan* plan_;
  TypeKind kind_;
  std::span<const std::string> null_values_;
  ScalarReader reader_;
  std::int64_t length_ = 0;
  std::vector<std::int64_t> null_rows_;
  arrow::BufferBuilder values_;  // Offsets, if the values vary in size. Booleans take a byte each.
  arrow::BufferBuilder bytes_;
  std::vector<ColumnBuilder> children_;
  std::string spelled_key_;  // As the file last spelled this field's name.
  std::string null_marker_;
  bool checks_for_codes_;
  bool may_have_codes_ = false;
};

}  // namespace fluvial::formats
