#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/hash.h"
#include "columnar/encode/page_source.h"

namespace fluvial {

/// Numbers the distinct values of a column chunk. Floats are told apart by their bits.
template <typename Value>
class ValueDictionary {
 public:
  /// Other writers' limit, and so what readers are used to.
  static constexpr std::size_t kMaxBytes = 1 << 20;

  explicit ValueDictionary(std::size_t max_size) : max_size_(max_size) { Rehash(kFirstSlotBits); }

  std::size_t size() const { return starts_.size(); }
  PageBytes plain() const { return plain_.bytes(); }

  /// It lasts until values are added, and is followed by a page's slack.
  Value at(std::size_t index) const {
    const std::uint8_t* const start = plain().data() + starts_[index];
    if constexpr (kIsString<Value>) {
      return {reinterpret_cast<const char*>(start) + sizeof(std::uint32_t),
              LoadUnaligned<std::uint32_t>(start)};
    } else {
      return LoadUnaligned<Value>(start);
    }
  }

  /// For a page's values. False if they do not fit: it then has none of the new ones, and can take
  /// no more.
  bool Index(std::span<const Value> values, std::uint32_t* indices) {
    const std::size_t size_before = size();
    const std::size_t bytes_before = plain_.size();
    for (std::size_t done = IndexKnown(values, indices); done < values.size();
         done += IndexKnown(values.subspan(done), indices + done)) {
      if (size() == max_size_ || plain_.size() + LengthOf(values[done]) > kMaxBytes) {
        starts_.resize(size_before);
        plain_.Resize(bytes_before);
        return false;
      }
      indices[done] = static_cast<std::uint32_t>(size());
      Add(values[done++]);
    }
    return true;
  }

 private:
  static constexpr unsigned kFirstSlotBits = 6;
  static constexpr std::uint32_t kFree = UINT32_MAX;

  struct Slot {
    /// The value itself, or the hash of a string that is longer than this.
    std::uint64_t key = 0;
    std::uint32_t index = kFree;
    std::uint32_t length = 0;
  };

  static std::uint32_t LengthOf([[maybe_unused]] Value value) {
    if constexpr (kIsString<Value>) return static_cast<std::uint32_t>(value.size());
    return sizeof(Value);
  }

  static std::uint64_t KeyOf(Value value) {
    if constexpr (kIsString<Value>) {
      return value.size() <= sizeof(Slot::key) ? FirstWordOf(value) : HashBytes(value);
    } else {
      return std::bit_cast<std::conditional_t<sizeof value == 4, std::uint32_t, std::uint64_t>>(
          value);
    }
  }

  bool Holds(const Slot& slot, std::uint64_t key, [[maybe_unused]] Value value) const {
    if constexpr (kIsString<Value>) {
      return slot.key == key && slot.length == value.size() &&
             (value.size() <= sizeof key || at(slot.index) == value);
    }
    return slot.key == key;
  }

  /// Stops at the first value that is new, and returns its position.
  std::size_t IndexKnown(std::span<const Value> values, std::uint32_t* indices) const {
    const Slot* const slots = slots_.data();
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t key = KeyOf(values[i]);
      for (std::size_t place = Scrambled(key) & mask;; place = (place + 1) & mask) {
        if (slots[place].index == kFree) return i;
        if (!Holds(slots[place], key, values[i])) continue;
        indices[i] = slots[place].index;
        break;
      }
    }
    return values.size();
  }

  void Add(Value value) {
    Place({KeyOf(value), static_cast<std::uint32_t>(size()), LengthOf(value)});
    starts_.push_back(static_cast<std::uint32_t>(plain_.size()));
    if constexpr (kIsString<Value>) {
      const std::uint32_t length = LengthOf(value);
      std::memcpy(plain_.Extend(sizeof length), &length, sizeof length);
      std::memcpy(plain_.Extend(length), value.data(), length);
    } else {
      std::memcpy(plain_.Extend(sizeof value), &value, sizeof value);
    }
    // Each collision is a mispredicted branch, so a table that fits the cache is kept sparse.
    constexpr std::size_t kMaxSparseSlots = 16 << 10;
    if (size() * (slots_.size() < kMaxSparseSlots ? 16 : 2) > slots_.size())
      Rehash(std::countr_zero(slots_.size()) + 2);
  }

  void Place(const Slot& slot) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = Scrambled(slot.key) & mask;
    while (slots_[place].index != kFree) place = (place + 1) & mask;
    slots_[place] = slot;
  }

  void Rehash(unsigned slot_bits) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::size_t{1} << slot_bits))) {
      if (slot.index != kFree) Place(slot);
    }
  }

  const std::size_t max_size_;
  std::vector<Slot> slots_;
  /// Where each value is in `plain_`.
  std::vector<std::uint32_t> starts_;
  PageBuffer plain_;
};

}  // namespace fluvial
