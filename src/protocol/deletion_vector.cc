#include "protocol/deletion_vector.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>

#include <zlib.h>

#include "base/environment.h"
#include "base/uri.h"

namespace fluvial {
namespace {

constexpr std::uint32_t kPortableMagic = 1681511377;
constexpr std::size_t kWordBytes = 4;
constexpr std::size_t kEncodedUuidLength = 20;
constexpr std::string_view kZ85Digits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

[[noreturn]] void FailDamaged(std::string_view why) { Fail(ErrorCode::kCorruptData, "{}", why); }

std::uint32_t LittleEndianWord(std::string_view bytes) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

std::uint32_t BigEndianWord(std::string_view bytes) {
  return std::byteswap(LittleEndianWord(bytes));
}

std::string DecodeZ85(std::string_view text) {
  if (text.size() % 5 != 0) FailDamaged("its Z85 text is cut short");
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    std::uint64_t word = 0;
    for (const char c : text.substr(0, 5)) {
      const std::size_t digit = kZ85Digits.find(c);
      if (digit == std::string_view::npos) FailDamaged("its text is not Z85");
      word = word * kZ85Digits.size() + digit;
    }
    if (word > UINT32_MAX) FailDamaged("its text is not Z85");
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

/// `bytes` are whole words.
std::string EncodeZ85(std::string_view bytes) {
  std::string text;
  for (; !bytes.empty(); bytes.remove_prefix(kWordBytes)) {
    std::uint32_t word = BigEndianWord(bytes);
    text.append(5, ' ');
    for (char& digit : text | std::views::reverse | std::views::take(5)) {
      digit = kZ85Digits[word % kZ85Digits.size()];
      word /= kZ85Digits.size();
    }
  }
  return text;
}

std::string BigEndianBytes(std::uint32_t word) {
  const auto bytes = std::bit_cast<std::array<char, kWordBytes>>(std::byteswap(word));
  return {bytes.begin(), bytes.end()};
}

std::uint32_t Crc32(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

RowSet DecodeBitmap(std::string_view bitmap, std::int64_t cardinality) {
  if (bitmap.size() < kWordBytes || LittleEndianWord(bitmap) != kPortableMagic)
    FailDamaged("it is not in the protocol's bitmap format");
  std::optional<RowSet> rows = RowSet::Parse(bitmap.substr(kWordBytes));
  if (!rows) FailDamaged("its bitmap is malformed");
  if (rows->size() != cardinality)
    FailDamaged("it does not hold the number of rows that the log gives");
  return *std::move(rows);
}

}  // namespace

std::optional<VectorExtent> LocateVector(const DeletionVectorDescriptor& descriptor,
                                         std::string_view table) {
  if (descriptor.size_bytes < 0 || descriptor.offset.value_or(0) < 0)
    FailDamaged("its size or offset is negative");
  if (descriptor.storage_type == "i") return std::nullopt;
  // The bitmap lies between its length and its checksum. A file's first byte is its version.
  VectorExtent extent{.offset = std::max(descriptor.offset.value_or(0), 1),
                      .size = std::int64_t{descriptor.size_bytes} + std::int64_t{2 * kWordBytes}};
  const std::string_view text = descriptor.path_or_inline;
  if (descriptor.storage_type == "p") {
    extent.location = ResolveLogPath(table, text);
    return extent;
  }
  if (descriptor.storage_type != "u" || text.size() < kEncodedUuidLength) {
    FailDamaged("its place is given in an unknown form");
  }
  const std::string_view folder = text.substr(0, text.size() - kEncodedUuidLength);
  std::array<std::uint8_t, 16> uuid{};
  std::ranges::copy(DecodeZ85(text.substr(folder.size())), uuid.begin());
  extent.location = std::format("{}/{}{}deletion_vector_{}.bin", table, folder,
                                folder.empty() ? "" : "/", FormatUuid(uuid));
  return extent;
}

RowSet DecodeInlineVector(const DeletionVectorDescriptor& descriptor) {
  const std::string padded = DecodeZ85(descriptor.path_or_inline);
  return DecodeBitmap(std::string_view(padded).substr(0, descriptor.size_bytes),
                      descriptor.cardinality);
}

RowSet DecodeVector(const DeletionVectorDescriptor& descriptor, std::string_view extent) {
  const auto size = static_cast<std::size_t>(descriptor.size_bytes);
  if (descriptor.size_bytes < 0) FailDamaged("its size is negative");
  if (extent.size() != size + 2 * kWordBytes) FailDamaged("it is cut short");
  if (BigEndianWord(extent) != size) FailDamaged("its length is not the one in the log");
  const std::string_view bitmap = extent.substr(kWordBytes, size);
  if (Crc32(bitmap) != BigEndianWord(extent.substr(kWordBytes + size)))
    FailDamaged("its checksum does not match");
  return DecodeBitmap(bitmap, descriptor.cardinality);
}

VectorFile::VectorFile(Environment& environment) {
  const std::array words = {environment.RandomBits(), environment.RandomBits()};
  std::memcpy(uuid_.data(), words.data(), uuid_.size());
}

DeletionVectorDescriptor VectorFile::Append(const RowSet& rows) {
  const std::string bitmap = BigEndianBytes(std::byteswap(kPortableMagic)) + rows.Serialize();
  if (bytes_.size() + bitmap.size() > INT32_MAX) {
    Fail(ErrorCode::kLimitExceeded,
         "a deletion vector would exceed 2 GiB. Set delta.enableDeletionVectors to false for this "
         "change.");
  }
  const auto offset = static_cast<std::int32_t>(bytes_.size());
  bytes_ += BigEndianBytes(bitmap.size()) + bitmap + BigEndianBytes(Crc32(bitmap));
  return {"u", EncodeZ85({reinterpret_cast<const char*>(uuid_.data()), uuid_.size()}), offset,
          static_cast<std::int32_t>(bitmap.size()), rows.size()};
}

std::string VectorFile::name() const { return "deletion_vector_" + FormatUuid(uuid_) + ".bin"; }

}  // namespace fluvial
