#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/schema.h"

// What a field's metadata says of it.

namespace fluvial {

namespace column_key {
inline constexpr const char* kComment = "comment";
inline constexpr const char* kDeclaredString = "__CHAR_VARCHAR_TYPE_STRING";
inline constexpr const char* kDefault = "CURRENT_DEFAULT";
inline constexpr const char* kGeneration = "delta.generationExpression";
inline constexpr const char* kIdentityExplicit = "delta.identity.allowExplicitInsert";
inline constexpr const char* kIdentityLast = "delta.identity.highWaterMark";
inline constexpr const char* kIdentityStart = "delta.identity.start";
inline constexpr const char* kIdentityStep = "delta.identity.step";
inline constexpr const char* kInvariant = "delta.invariants";
inline constexpr const char* kTypeChanges = "delta.typeChanges";
}  // namespace column_key

/// A JSON string without its quotes, and any other value as JSON.
std::optional<std::string> TextMetadata(const Field& field, std::string_view key);
void SetTextMetadata(Field& field, const char* key, const std::string& text);

/// Whether it is a generated or identity column.
inline bool IsComputedByTable(const Field& column) {
  return column.metadata.contains(column_key::kGeneration) ||
         column.metadata.contains(column_key::kIdentityStart);
}

/// Whether it is that, or has a default.
inline bool IsSuppliedByTable(const Field& column) {
  return IsComputedByTable(column) || column.metadata.contains(column_key::kDefault);
}

/// The SQL of the field's invariant.
std::optional<std::string> InvariantOf(const Field& field);

struct IdentityColumn {
  std::int64_t start;
  std::int64_t step;
  bool allows_explicit_values;
  /// The furthest number that has been given out.
  std::optional<std::int64_t> last;

  /// Absent for any other column. Throws kCorruptLog.
  static std::optional<IdentityColumn> Of(const Field& field);
  void StoreIn(Field& field) const;

  /// Moves `last`, if need be, to the first number of the sequence that is at or beyond `value`.
  void MovePast(std::int64_t value, const Field& field);
  /// Throws kInvalidValue if the numbers have run out.
  std::int64_t TakeNext(const Field& field);
};

/// Widens each primitive type in the field whose namesake in `type` is wider, and records that.
void WidenField(Field& field, const Type& type);

}  // namespace fluvial
