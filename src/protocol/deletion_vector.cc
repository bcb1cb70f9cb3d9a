#include "protocol/deletion_vector.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include <arrow/array.h>
#include <arrow/util/bit_util.h>
#include <roaring/roaring.h>
#include <roaring/roaring64.h>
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

}  // namespace

std::optional<DeletionVector::Extent> DeletionVector::Locate(
    const DeletionVectorDescriptor& descriptor, std::string_view table) {
  if (descriptor.size_bytes < 0 || descriptor.offset.value_or(0) < 0)
    FailDamaged("its size or offset is negative");
  if (descriptor.storage_type == "i") return std::nullopt;
  // The bitmap lies between its length and its checksum. A file's first byte is its version.
  Extent extent{.offset = std::max(descriptor.offset.value_or(0), 1),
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

DeletionVector DeletionVector::FromInline(const DeletionVectorDescriptor& descriptor) {
  const std::string padded = DecodeZ85(descriptor.path_or_inline);
  return {std::string_view(padded).substr(0, descriptor.size_bytes), descriptor.cardinality};
}

DeletionVector DeletionVector::FromExtent(const DeletionVectorDescriptor& descriptor,
                                          std::string_view bytes) {
  const auto size = static_cast<std::size_t>(descriptor.size_bytes);
  if (bytes.size() != size + 2 * kWordBytes) FailDamaged("it is cut short");
  if (BigEndianWord(bytes) != size) FailDamaged("its length is not the one in the log");
  const std::string_view bitmap = bytes.substr(kWordBytes, size);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bitmap.data()), size) !=
      BigEndianWord(bytes.substr(kWordBytes + size))) {
    FailDamaged("its checksum does not match");
  }
  return {bitmap, descriptor.cardinality};
}

DeletionVector::DeletionVector(std::string_view bitmap, std::int64_t cardinality) {
  if (bitmap.size() < kWordBytes || LittleEndianWord(bitmap) != kPortableMagic) {
    FailDamaged("it is not in the protocol's bitmap format");
  }
  bitmap.remove_prefix(kWordBytes);
  roaring64_bitmap_t* rows =
      roaring64_bitmap_portable_deserialize_safe(bitmap.data(), bitmap.size());
  if (rows == nullptr) FailDamaged("its bitmap is malformed");
  rows_.reset(rows, roaring64_bitmap_free);
  const char* reason = nullptr;
  if (!roaring64_bitmap_internal_validate(rows, &reason)) FailDamaged("its bitmap is malformed");
  if (std::cmp_not_equal(roaring64_bitmap_get_cardinality(rows), cardinality)) {
    FailDamaged("it does not hold the number of rows that the log gives");
  }
}

bool DeletionVector::FitsIn(std::int64_t rows) const {
  return roaring64_bitmap_is_empty(rows_.get()) ||
         std::cmp_less(roaring64_bitmap_maximum(rows_.get()), rows);
}

std::shared_ptr<arrow::BooleanArray> DeletionVector::RemainingRows(std::int64_t first,
                                                                   std::int64_t count) const {
  const auto end = static_cast<std::uint64_t>(first + count);
  if (!roaring64_bitmap_intersect_with_range(rows_.get(), first, end)) return nullptr;
  const BufferPtr bits = Unwrap(arrow::AllocateBitmap(count));
  std::memset(bits->mutable_data(), 0xFF, bits->size());
  const std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)> deleted(
      roaring64_iterator_create(rows_.get()), roaring64_iterator_free);
  for (bool more = roaring64_iterator_move_equalorlarger(deleted.get(), first);
       more && roaring64_iterator_value(deleted.get()) < end;
       more = roaring64_iterator_advance(deleted.get())) {
    arrow::bit_util::ClearBit(
        bits->mutable_data(),
        static_cast<std::int64_t>(roaring64_iterator_value(deleted.get())) - first);
  }
  return std::make_shared<arrow::BooleanArray>(count, bits);
}

}  // namespace fluvial
