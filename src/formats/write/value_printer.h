#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <arrow/type.h>

#include "base/arrow.h"

namespace fluvial::formats {

/// Spells the values of one array, whose type is one that ToArrowType gives.
class ValuePrinter {
 public:
  ValuePrinter(const arrow::Field& field, ArrayPtr array);

  /// A struct of all the columns.
  explicit ValuePrinter(const arrow::RecordBatch& batch);

  const std::string& name() const { return name_; }
  const arrow::Array& array() const { return *array_; }
  /// A struct's fields, a list's element, or a map's key and value.
  const std::vector<ValuePrinter>& children() const { return children_; }
  bool is_variant() const { return is_variant_; }

  bool IsNull(std::int64_t row) const;

  void AppendJson(std::int64_t row, std::string& out) const;

  /// A value that is not null, without quotes. Nested values are JSON.
  void AppendText(std::int64_t row, std::string& out) const;

  /// For people: NULL, `{a: 1}`, `[x, y]`, and bytes in hex. Control characters are left as they
  /// are.
  void AppendReadable(std::int64_t row, std::string& out) const;

  /// The rows of children() that a list or map holds.
  std::pair<std::int64_t, std::int64_t> ChildRange(std::int64_t row) const;

 private:
  std::string_view Bytes(std::int64_t row) const;
  bool IsZoned() const;
  void AppendJsonStruct(std::int64_t row, std::string& out) const;
  void AppendJsonList(std::int64_t row, std::string& out) const;
  void AppendJsonMap(std::int64_t row, std::string& out) const;
  void AppendReadableNested(std::int64_t row, std::string& out) const;

  std::string name_;
  std::string json_key_;  // With its quotes and colon.
  ArrayPtr array_;
  arrow::Type::type id_;
  bool is_variant_;
  std::vector<ValuePrinter> children_;
};

}  // namespace fluvial::formats
