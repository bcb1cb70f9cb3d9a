#include "columnar/decode/flat_values.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include <arrow/util/bit_util.h>

#include "base/numbers.h"
#include "columnar/page_codecs.h"

namespace fluvial {
namespace {

/// Numbers that are copied bit for bit, or given their type's width.
template <typename Stored, typename Value = Stored>
class FlatNumbers final : public FlatValues {
 public:
  void SetDictionary(PageBytes plain, std::size_t count) override {
    RequireOfChunk(count <= plain.size() / sizeof(Stored));
    dictionary_.resize(count);
    Copy(plain, count, dictionary_.data());
  }

  std::size_t stored_bytes() const override { return sizeof(Stored); }

  void Start(std::size_t rows) override {
    buffer_ = Unwrap(arrow::AllocateBuffer(rows * sizeof(Value)));
    next_ = buffer_->mutable_data_as<Value>();
  }

  void AddPlain(PageBytes& plain, std::size_t count) override {
    RequireOfChunk(count <= plain.size() / sizeof(Stored));
    Copy(plain, count, next_);
    plain = plain.subspan(count * sizeof(Stored));
    next_ += count;
  }

  void AddJoined(std::span<const std::uint32_t> /*lengths*/, PageBytes& /*joined*/) override {
    RequireOfChunk(false);
  }

  void AddFromDictionary(std::span<const std::uint32_t> indices) override {
    const std::span<const Value> dictionary = dictionary_;
    Value* next = next_;
    for (const std::uint32_t index : indices) {
      RequireOfChunk(index < dictionary.size());
      *next++ = dictionary[index];
    }
    next_ = next;
  }

  arrow::BufferVector Finish(const BufferPtr& validity, std::size_t rows) override {
    if (validity) {
      // From the end, so that no value is overwritten before it has moved.
      auto* const values = buffer_->mutable_data_as<Value>();
      const std::uint8_t* const bits = validity->data();
      const Value* last = next_;
      for (std::size_t row = rows; row-- > 0;)
        values[row] = arrow::bit_util::GetBit(bits, row) ? *--last : Value();
    }
    return {validity, std::move(buffer_)};
  }

 private:
  static void Copy(PageBytes plain, std::size_t count, Value* to) {
    if constexpr (std::is_same_v<Stored, Value>) {
      if (count > 0) std::memcpy(to, plain.data(), count * sizeof(Value));
    } else {
      for (std::size_t i = 0; i < count; ++i)
        to[i] = static_cast<Value>(LoadUnaligned<Stored>(plain.data() + i * sizeof(Stored)));
    }
  }

  std::vector<Value> dictionary_;
  BufferPtr buffer_;
  Value* next_ = nullptr;
};

/// Strings and binaries. A plain one is its length in four bytes, and then itself.
class FlatStrings final : public FlatValues {
 public:
  void SetDictionary(PageBytes plain, std::size_t count) override {
    RequireOfChunk(count <= plain.size() / kLengthBytes);
    dictionary_bytes_.assign(plain.data(), plain.data() + plain.size() + kPageSlackBytes);
    plain = PageBytes(dictionary_bytes_).first(plain.size());
    dictionary_.resize(count);
    for (PageBytes& word : dictionary_) word = TakeWord(plain);
  }

  std::size_t stored_bytes() const override { return 0; }

  void Start(std::size_t rows) override {
    offsets_ = Unwrap(arrow::AllocateBuffer((rows + 1) * sizeof(std::int32_t)));
    last_offset_ = offsets_->mutable_data_as<std::int32_t>();
    *last_offset_ = 0;
    // Batches are much alike, so one that is a little larger than the last need not grow.
    const std::size_t expected = std::min(rows * bytes_per_row_, kMaxBatchBytes);
    bytes_ = Unwrap(arrow::AllocateResizableBuffer(expected + kPageSlackBytes));
  }

  void AddPlain(PageBytes& plain, std::size_t count) override {
    PageBytes rest = plain;
    Add(count, [&](std::size_t /*index*/) { return TakeWord(rest); });
    plain = rest;
  }

  void AddJoined(std::span<const std::uint32_t> lengths, PageBytes& joined) override {
    std::int32_t* offset = last_offset_;
    const std::size_t start = *offset;
    std::size_t size = start;
    for (const std::uint32_t length : lengths)
      *++offset = static_cast<std::int32_t>(size += length);
    const PageBytes added = TakeBytes(joined, size - start);
    if (std::cmp_greater(size + kPageSlackBytes, bytes_->size())) Grow(2 * size);
    std::ranges::copy(added, bytes_->mutable_data() + start);
    last_offset_ = offset;
  }

  void AddFromDictionary(std::span<const std::uint32_t> indices) override {
    const std::span<const PageBytes> dictionary = dictionary_;
    Add(indices.size(), [&](std::size_t i) {
      RequireOfChunk(indices[i] < dictionary.size());
      return dictionary[indices[i]];
    });
  }

  arrow::BufferVector Finish(const BufferPtr& validity, std::size_t rows) override {
    const std::size_t size = *last_offset_;
    bytes_per_row_ = size / rows + 1;
    const bool is_wasteful = static_cast<std::size_t>(bytes_->size()) > size + size / 4 + rows;
    Check(bytes_->Resize(size, is_wasteful));
    if (validity) {
      auto* const offsets = offsets_->mutable_data_as<std::int32_t>();
      const std::uint8_t* const bits = validity->data();
      const std::int32_t* end = last_offset_;
      for (std::size_t row = rows; row-- > 0;) {
        offsets[row + 1] = *end;
        end -= arrow::bit_util::GetBit(bits, row) ? 1 : 0;
      }
    }
    return {validity, std::move(offsets_), std::move(bytes_)};
  }

 private:
  static constexpr std::size_t kLengthBytes = 4;
  static constexpr std::size_t kShortWordBytes = 32;
  /// Arrow's offsets have 31 bits, and it makes smaller batches of more.
  static constexpr std::size_t kMaxBatchBytes = 256 << 20;

  static PageBytes TakeWord(PageBytes& plain) {
    // The page's slack allows this load, whose result is then refused.
    const std::size_t length = LoadUnaligned<std::uint32_t>(plain.data());
    RequireOfChunk(kLengthBytes + length <= plain.size());
    const PageBytes word = plain.subspan(kLengthBytes, length);
    plain = plain.subspan(kLengthBytes + length);
    return word;
  }

  template <typename NextWord>
  void Add(std::size_t count, const NextWord& next_word) {
    // Locals, since a store of a byte could otherwise have changed any member.
    std::int32_t* offset = last_offset_;
    std::size_t size = *offset;
    std::uint8_t* bytes = bytes_->mutable_data();
    std::size_t room = bytes_->size() - kPageSlackBytes;
    for (std::size_t i = 0; i < count; ++i) {
      const PageBytes word = next_word(i);
      if (size + word.size() > room) [[unlikely]] {
        room = 2 * (size + word.size());
        bytes = Grow(room);
      }
      if (word.size() <= kShortWordBytes) {
        std::memcpy(bytes + size, word.data(), kShortWordBytes);
      } else {
        std::memcpy(bytes + size, word.data(), word.size());
      }
      size += word.size();
      *++offset = static_cast<std::int32_t>(size);
    }
    last_offset_ = offset;
  }

  std::uint8_t* Grow(std::size_t room) {
    RequireOfChunk(room <= kMaxBatchBytes);
    Check(bytes_->Resize(room + kPageSlackBytes));
    return bytes_->mutable_data();
  }

  std::vector<std::uint8_t> dictionary_bytes_;
  std::vector<PageBytes> dictionary_;
  BufferPtr offsets_;
  std::int32_t* last_offset_ = nullptr;
  std::shared_ptr<arrow::ResizableBuffer> bytes_;
  std::size_t bytes_per_row_ = 16;
};

}  // namespace

std::unique_ptr<FlatValues> FlatValues::For(parquet::Type::type stored,
                                            const arrow::DataType& type) {
  using Id = arrow::Type;
  using Stored = parquet::Type;
  const auto is = [&](Stored::type physical, std::initializer_list<Id::type> ids) {
    return stored == physical && std::ranges::contains(ids, type.id());
  };
  if (is(Stored::INT32, {Id::INT32, Id::DATE32}) || is(Stored::FLOAT, {Id::FLOAT}))
    return std::make_unique<FlatNumbers<std::int32_t>>();
  if (is(Stored::INT64, {Id::INT64, Id::TIMESTAMP}) || is(Stored::DOUBLE, {Id::DOUBLE}))
    return std::make_unique<FlatNumbers<std::int64_t>>();
  if (is(Stored::INT32, {Id::INT8}))
    return std::make_unique<FlatNumbers<std::int32_t, std::int8_t>>();
  if (is(Stored::INT32, {Id::INT16}))
    return std::make_unique<FlatNumbers<std::int32_t, std::int16_t>>();
  if (is(Stored::INT32, {Id::DECIMAL128}))
    return std::make_unique<FlatNumbers<std::int32_t, Int128>>();
  if (is(Stored::INT64, {Id::DECIMAL128}))
    return std::make_unique<FlatNumbers<std::int64_t, Int128>>();
  if (is(Stored::BYTE_ARRAY, {Id::STRING, Id::BINARY})) return std::make_unique<FlatStrings>();
  return nullptr;
}

}  // namespace fluvial
