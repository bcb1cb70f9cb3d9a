#include "columnar/seal.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <arrow/buffer.h>

#include "columnar/page_codecs.h"

namespace fluvial {
namespace {

struct SealEnd {
  std::uint32_t chunk_count;
  std::uint32_t chunks_checksum;
  std::uint32_t footer_checksum;
  std::array<char, 8> mark;
};

constexpr std::array kSealMark = {'F', 'L', 'V', 'S', 'E', 'A', 'L', '1'};
constexpr std::int64_t kSealEndBytes = sizeof(SealEnd);
/// The footer's length, and PAR1.
constexpr std::int64_t kFileEndBytes = 8;
/// As much as Arrow reads, and a remote store brings with the first request.
constexpr std::int64_t kUsualTailBytes = 64 << 10;

BufferPtr FetchTail(ArrowInput& input, std::int64_t bytes) {
  const ByteRange tail{std::max<std::int64_t>(input.size() - bytes, 0), input.size()};
  input.Fetch({&tail, 1}, 1);
  return Unwrap(input.ReadAt(tail.start, tail.size()));
}

/// The last value of this type in `bytes`, which are long enough.
template <typename T>
T LastOf(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.end() - sizeof value, sizeof value);
  return value;
}

void RequireSealed(bool holds) {
  if (!holds) Fail(ErrorCode::kCorruptData, "its footer does not match its checksum");
}

}  // namespace

std::uint32_t SealChecksum(std::string_view bytes) {
  return PageChecksum({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

std::unique_ptr<const Seal> Seal::Read(ArrowInput& input) {
  if (input.size() < kFileEndBytes + kSealEndBytes) return nullptr;
  BufferPtr tail = FetchTail(input, kUsualTailBytes);
  std::string_view bytes(*tail);
  if (std::ssize(bytes) < kFileEndBytes || !bytes.ends_with("PAR1")) return nullptr;
  const std::int64_t footer_bytes = LastOf<std::uint32_t>(bytes.substr(0, bytes.size() - 4));
  const std::int64_t end_bytes = kSealEndBytes + footer_bytes + kFileEndBytes;
  if (end_bytes > input.size()) return nullptr;
  // A chunk takes over four times as many bytes in the footer as in the seal.
  if (end_bytes > tail->size()) tail = FetchTail(input, end_bytes + footer_bytes / 4);
  if (end_bytes > tail->size()) return nullptr;
  bytes = std::string_view(*tail).substr(tail->size() - end_bytes);
  const auto end = LastOf<SealEnd>(bytes.substr(0, kSealEndBytes));
  if (end.mark != kSealMark) return nullptr;
  RequireSealed(end.footer_checksum == SealChecksum(bytes.substr(kSealEndBytes, footer_bytes)));

  const std::int64_t chunk_bytes = end.chunk_count * std::int64_t{sizeof(Chunk)};
  RequireSealed(chunk_bytes > 0 && chunk_bytes <= std::min(footer_bytes, input.size() - end_bytes));
  const BufferPtr chunks =
      Unwrap(input.ReadAt(input.size() - end_bytes - chunk_bytes, chunk_bytes));
  RequireSealed(chunks->size() == chunk_bytes &&
                end.chunks_checksum == SealChecksum(std::string_view(*chunks)));
  auto seal = std::make_unique<Seal>();
  seal->chunks_.resize(end.chunk_count);
  std::memcpy(seal->chunks_.data(), chunks->data(), chunk_bytes);
  return seal;
}

const Seal::Chunk& Seal::At(int row_group, int leaf, int leaf_count) const {
  const std::int64_t index = std::int64_t{row_group} * leaf_count + leaf;
  RequireSealed(index < std::ssize(chunks_));
  return chunks_[index];
}

std::string Seal::BytesBefore(std::string_view footer) const {
  std::string bytes(reinterpret_cast<const char*>(chunks_.data()), chunks_.size() * sizeof(Chunk));
  const SealEnd end{static_cast<std::uint32_t>(chunks_.size()), SealChecksum(bytes),
                    SealChecksum(footer), kSealMark};
  return bytes.append(reinterpret_cast<const char*>(&end), sizeof end);
}

}  // namespace fluvial
