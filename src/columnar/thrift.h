#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fluvial {

/// A value in Thrift's compact encoding, held without a schema, so that one field of a Parquet
/// footer can be changed and the others written back as they were.
class ThriftValue {
 public:
  /// Without fields.
  static ThriftValue Struct();
  static ThriftValue I32(std::int64_t number);
  static ThriftValue I64(std::int64_t number);
  static ThriftValue Flag(bool value);
  static ThriftValue Binary(std::string bytes);
  /// At least one, all of one type.
  static ThriftValue List(std::vector<ThriftValue> items);

  /// Reads one struct from the start of `bytes`. Throws kCorruptData.
  static ThriftValue ParseStruct(std::string_view bytes);

  /// Likewise, and drops the struct's bytes from `bytes`. A value of one byte takes far more
  /// in memory, so more than `max_values` of them are malformed.
  static ThriftValue TakeStruct(std::string_view& bytes, std::int64_t max_values = INT64_MAX);

  std::string Serialize() const;

  /// Makes a struct hold just its serialised `bytes()`, which take a fraction of the memory. It is
  /// written as before, but has no fields until it is parsed again.
  void Pack();

  /// A struct's field, or a null pointer.
  ThriftValue* Find(int field_id);
  const ThriftValue* Find(int field_id) const;

  /// A struct's field that must be there.
  ThriftValue& At(int field_id);

  /// Adds a field to a struct, or replaces it.
  void Set(int field_id, ThriftValue value);
  ThriftValue With(int field_id, ThriftValue value) &&;

  /// Of a struct, if it has the field.
  void Remove(int field_id);

  /// Of a struct's boolean field.
  bool is_false() const;

  /// Of a string, a binary or a packed struct.
  std::string& bytes() { return bytes_; }
  const std::string& bytes() const { return bytes_; }

  /// Of any integer type.
  std::int64_t& number() { return number_; }
  std::int64_t number() const { return number_; }

  /// A list's elements.
  std::vector<ThriftValue>& items() { return items_; }

 private:
  class Reader;
  static ThriftValue Of(std::uint8_t type, std::int64_t number = 0);
  void Write(std::string& out) const;

  std::uint8_t type_ = 0;
  std::uint8_t item_type_ = 0;
  std::int16_t field_id_ = 0;
  std::int64_t number_ = 0;
  std::string bytes_;
  std::vector<ThriftValue> items_;
};

}  // namespace fluvial
