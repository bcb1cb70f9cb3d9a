#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <limits>
#include <string>
#include <vector>

#include <zlib.h>

#include "base/text.h"
#include "expr/digests.h"
#include "expr/functions.h"
#include "expr/literals.h"
#include "expr/scalar.h"

// Encodings of bytes, and hashes.

namespace fluvial::expr {
namespace {

using std::int64_t;
using std::string_view;

constexpr string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::size_t kBytesPerBase64Line = 57;
constexpr int64_t kHashSeed = 42;

std::string HexOf(string_view bytes, string_view digits = "0123456789abcdef") {
  std::string hex;
  for (const unsigned char byte : bytes) hex += {digits[byte / 16], digits[byte % 16]};
  return hex;
}

NodePtr HexFunction(const Nodes& arguments) {
  if (arguments[0]->type.is_integral()) {
    return MakeTyped(TypeKind::kString, "l", arguments, [](const Row& row) -> Constant {
      return std::format("{:X}", static_cast<std::uint64_t>(row.Integer(0)));
    });
  }
  return MakeTyped(TypeKind::kString, "b", arguments, [](const Row& row) -> Constant {
    return HexOf(row.Text(0), "0123456789ABCDEF");
  });
}

Constant FromHex(const Row& row) {
  auto bytes = BytesOfHex(std::string(row.Text(0)));
  return bytes ? Constant(*std::move(bytes)) : Constant();
}

/// In MIME's lines, as Spark writes it.
Constant ToBase64(const Row& row) {
  const string_view bytes = row.Text(0);
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    if (start > 0 && start % kBytesPerBase64Line == 0) text += "\r\n";
    const string_view group = bytes.substr(start, 3);
    std::uint32_t bits = 0;
    for (const unsigned char byte : group) bits = bits << 8 | byte;
    bits <<= 8 * (3 - group.size());
    for (std::size_t i = 0; i < 4; ++i) {
      text += i <= group.size() ? kBase64Digits[(bits >> (18 - 6 * i)) % 64] : '=';
    }
  }
  return text;
}

/// As in MIME, characters outside the alphabet are skipped.
Constant FromBase64(const Row& row) {
  const string_view text = row.Text(0);
  const string_view padding = text.substr(std::min(text.find('='), text.size()));
  std::string bytes;
  std::uint32_t bits = 0;
  int spare_bits = 0;
  for (const char c : text.substr(0, text.size() - padding.size())) {
    const std::size_t digit = kBase64Digits.find(c);
    if (digit == string_view::npos) continue;
    bits = bits << 6 | static_cast<std::uint32_t>(digit);
    spare_bits += 6;
    if (spare_bits < 8) continue;
    spare_bits -= 8;
    bytes += static_cast<char>(bits >> spare_bits);
  }
  const bool well_padded = spare_bits > 0 && padding.starts_with(spare_bits == 4 ? "==" : "=") &&
                           padding.find_first_of(kBase64Digits) == string_view::npos;
  if (spare_bits == 6 || (!padding.empty() && !well_padded)) {
    Fail(ErrorCode::kInvalidValue, "{} does not end as base64 does. Check its length and padding.",
         Quoted(text));
  }
  return bytes;
}

Constant Md5InHex(const Row& row) { return HexOf(Md5(row.Text(0))); }
Constant Sha1InHex(const Row& row) { return HexOf(Sha1(row.Text(0))); }

Constant Sha2InHex(const Row& row) {
  const int bits = row.Integer(1) == 0 ? 256 : static_cast<int>(row.Integer(1));
  if (bits != 224 && bits != 256 && bits != 384 && bits != 512) return {};
  return HexOf(Sha2(row.Text(0), bits));
}

Constant Crc32OfRow(const Row& row) {
  const string_view bytes = row.Text(0);
  return static_cast<int64_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

template <typename T>
std::string RawBytes(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

/// The bytes that Spark hashes for a value that is not null.
std::string HashedBytes(const Row& row, std::size_t i, const Type& type) {
  if (type.kind == TypeKind::kString || type.kind == TypeKind::kBinary) {
    return std::string(row.Text(i));
  }
  if (type.is_floating()) {
    double value = row.Double(i) == 0 ? 0.0 : row.Double(i);
    if (std::isnan(value)) value = std::numeric_limits<double>::quiet_NaN();
    return type.kind == TypeKind::kFloat ? RawBytes(static_cast<float>(value)) : RawBytes(value);
  }
  if (type.kind != TypeKind::kDecimal) {
    const bool wide = type.kind == TypeKind::kLong || type.is_timestamp();
    return RawBytes(row.Integer(i)).substr(0, wide ? 8 : 4);
  }
  std::string bytes = RawBytes(row.Decimal(i));
  if (type.precision <= 18) return bytes.substr(0, 8);
  // As Java's BigInteger has them: the fewest that keep the sign, the highest first.
  const auto is_negative = [](char byte) { return (byte & 0x80) != 0; };
  while (bytes.size() > 1 && bytes.back() == (is_negative(bytes.end()[-2]) ? '\xFF' : '\0')) {
    bytes.pop_back();
  }
  return {bytes.rbegin(), bytes.rend()};
}

/// Each value's hash seeds the next. Nulls are skipped.
NodePtr MakeHash(TypeKind result, const Nodes& arguments) {
  RequireBinaryCollation(arguments);
  std::vector<Type> types;
  for (const NodePtr& argument : arguments) {
    types.push_back(argument->type);
    if (argument->type.kind < TypeKind::kVariant) continue;
    Fail(ErrorCode::kInvalidExpression, "hashing a whole {} is not supported. Pass its parts.",
         ToString(argument->type));
  }
  const auto hash_row = [result, types](const Row& row) -> Constant {
    int64_t hash = kHashSeed;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row.is_null(i)) continue;
      const std::string bytes = HashedBytes(row, i, types[i]);
      hash = result == TypeKind::kLong
                 ? static_cast<int64_t>(XxHash64(bytes, static_cast<std::uint64_t>(hash)))
                 : static_cast<std::int32_t>(Murmur3(bytes, static_cast<std::uint32_t>(hash)));
    }
    return hash;
  };
  return MakeScalar({result}, arguments, hash_row, NullArguments::kArePassed);
}

NodePtr MakeOfBytes(const Nodes& arguments, Constant (*function)(const Row&)) {
  return MakeTyped(TypeKind::kString, "bi", arguments, function);
}

constexpr auto kBinaryFunctions = std::to_array<Function>({
    {"hex", 1, 1, HexFunction},
    {"unhex", 1, 1, [](const Nodes& a) { return MakeTyped(TypeKind::kBinary, "s", a, FromHex); }},
    {"base64", 1, 1, [](const Nodes& a) { return MakeOfBytes(a, ToBase64); }},
    {"unbase64", 1, 1,
     [](const Nodes& a) { return MakeTyped(TypeKind::kBinary, "s", a, FromBase64); }},
    {"md5", 1, 1, [](const Nodes& a) { return MakeOfBytes(a, Md5InHex); }},
    {"sha", 1, 1, [](const Nodes& a) { return MakeOfBytes(a, Sha1InHex); }},
    {"sha1", 1, 1, [](const Nodes& a) { return MakeOfBytes(a, Sha1InHex); }},
    {"sha2", 2, 2, [](const Nodes& a) { return MakeOfBytes(a, Sha2InHex); }},
    {"crc32", 1, 1, [](const Nodes& a) { return MakeTyped(TypeKind::kLong, "b", a, Crc32OfRow); }},
    {"hash", 1, kAnyNumber, [](const Nodes& a) { return MakeHash(TypeKind::kInteger, a); }},
    {"xxhash64", 1, kAnyNumber, [](const Nodes& a) { return MakeHash(TypeKind::kLong, a); }},
});

}  // namespace

std::span<const Function> BinaryFunctions() { return kBinaryFunctions; }

}  // namespace fluvial::expr
