#pragma once

#include <cstdint>

// The numbers of Parquet's variant encoding. A value's first byte holds its VariantBasicType in
// the two low bits, and above them a VariantPrimitive, a length or the widths of what follows.

namespace fluvial::formats {

inline constexpr int kVariantVersion = 1;

enum class VariantBasicType : std::uint8_t { kPrimitive, kShortString, kObject, kArray };

enum class VariantPrimitive : std::uint8_t {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kTimestamp,
  kTimestampNtz,
  kFloat,
  kBinary,
  kString,
  kTime,
  kTimestampNanos,
  kTimestampNtzNanos,
  kUuid,
};

}  // namespace fluvial::formats
