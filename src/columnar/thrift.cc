#include "columnar/thrift.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace fluvial {
namespace {

enum WireType : std::uint8_t {
  kStop = 0,
  kTrue = 1,
  kFalse = 2,
  kByte = 3,
  kI16 = 4,
  kI32 = 5,
  kI64 = 6,
  kDouble = 7,
  kBinary = 8,
  kList = 9,
  kStruct = 12,
};

constexpr int kMaxDepth = 32;
constexpr std::size_t kLongListMark = 15;

[[noreturn]] void FailMalformed() {
  Fail(ErrorCode::kCorruptData, "a Parquet footer or page header is malformed");
}

void WriteVarint(std::uint64_t value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void WriteSigned(std::int64_t value, std::string& out) {
  WriteVarint((static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63),
              out);
}

}  // namespace

class ThriftValue::Reader {
 public:
  Reader(std::string_view bytes, std::int64_t max_values)
      : rest_(bytes), values_left_(max_values) {}

  std::string_view rest() const { return rest_; }

  ThriftValue Read(std::uint8_t type, int depth) {
    if (depth > kMaxDepth || --values_left_ < 0) FailMalformed();
    ThriftValue value;
    value.type_ = type;
    if (type == kByte || type == kDouble) {
      value.bytes_ = Take(type == kByte ? 1 : 8);
    } else if (type == kI16 || type == kI32 || type == kI64) {
      value.number_ = Signed();
    } else if (type == kBinary) {
      value.bytes_ = Take(Varint());
    } else if (type == kList) {
      ReadItems(value, depth);
    } else if (type == kStruct) {
      ReadFields(value, depth);
    } else if (type != kTrue && type != kFalse) {  // A boolean field's type is its value.
      FailMalformed();
    }
    return value;
  }

 private:
  void ReadItems(ThriftValue& list, int depth) {
    const std::uint8_t header = Byte();
    list.item_type_ = header & 0x0F;
    const std::uint64_t count = header >> 4 == kLongListMark ? Varint() : header >> 4;
    const bool booleans = list.item_type_ == kTrue || list.item_type_ == kFalse;
    for (std::uint64_t i = 0; i < count; ++i) {
      list.items_.push_back(Read(booleans ? std::uint8_t{kByte} : list.item_type_, depth + 1));
    }
  }

  void ReadFields(ThriftValue& parent, int depth) {
    std::int16_t id = 0;
    for (std::uint8_t header = Byte(); header != kStop; header = Byte()) {
      id = static_cast<std::int16_t>(header >> 4 != 0 ? id + (header >> 4) : Signed());
      parent.items_.push_back(Read(header & 0x0F, depth + 1));
      parent.items_.back().field_id_ = id;
    }
  }

  std::string_view Take(std::uint64_t size) {
    if (size > rest_.size()) FailMalformed();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint8_t Byte() { return Take(1)[0]; }

  std::uint64_t Varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint8_t byte = Byte();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    FailMalformed();
  }

  std::int64_t Signed() {
    const std::uint64_t zigzag = Varint();
    return static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }

  std::string_view rest_;
  std::int64_t values_left_;
};

ThriftValue ThriftValue::Of(std::uint8_t type, std::int64_t number) {
  ThriftValue value;
  value.type_ = type;
  value.number_ = number;
  return value;
}

ThriftValue ThriftValue::Struct() { return Of(kStruct); }
ThriftValue ThriftValue::I32(std::int64_t number) { return Of(kI32, number); }
ThriftValue ThriftValue::I64(std::int64_t number) { return Of(kI64, number); }
ThriftValue ThriftValue::Flag(bool value) { return Of(value ? kTrue : kFalse); }

ThriftValue ThriftValue::Binary(std::string bytes) {
  ThriftValue value = Of(kBinary);
  value.bytes_ = std::move(bytes);
  return value;
}

ThriftValue ThriftValue::List(std::vector<ThriftValue> items) {
  ThriftValue list = Of(kList);
  list.item_type_ = items.at(0).is_false() ? std::uint8_t{kTrue} : items[0].type_;
  if (list.item_type_ == kTrue) {
    for (ThriftValue& item : items)
      item.bytes_.assign(1, static_cast<char>(std::exchange(item.type_, kByte)));
  }
  list.items_ = std::move(items);
  return list;
}

ThriftValue ThriftValue::ParseStruct(std::string_view bytes) { return TakeStruct(bytes); }

ThriftValue ThriftValue::TakeStruct(std::string_view& bytes, std::int64_t max_values) {
  Reader reader(bytes, max_values);
  ThriftValue value = reader.Read(kStruct, 0);
  bytes = reader.rest();
  return value;
}

std::string ThriftValue::Serialize() const {
  std::string out;
  Write(out);
  return out;
}

void ThriftValue::Pack() {
  bytes_ = Serialize();
  bytes_.shrink_to_fit();
  items_ = std::vector<ThriftValue>();
}

ThriftValue* ThriftValue::Find(int field_id) {
  const auto found = std::ranges::find(items_, field_id, &ThriftValue::field_id_);
  return found == items_.end() ? nullptr : &*found;
}

const ThriftValue* ThriftValue::Find(int field_id) const {
  return const_cast<ThriftValue*>(this)->Find(field_id);
}

ThriftValue& ThriftValue::At(int field_id) {
  ThriftValue* field = Find(field_id);
  if (field == nullptr) FailMalformed();
  return *field;
}

void ThriftValue::Set(int field_id, ThriftValue value) {
  constexpr std::size_t kUsualFields = 5;
  items_.reserve(kUsualFields);
  value.field_id_ = static_cast<std::int16_t>(field_id);
  const auto place = std::ranges::lower_bound(items_, field_id, {}, &ThriftValue::field_id_);
  if (place != items_.end() && place->field_id_ == field_id) {
    *place = std::move(value);
  } else {
    items_.insert(place, std::move(value));
  }
}

ThriftValue ThriftValue::With(int field_id, ThriftValue value) && {
  Set(field_id, std::move(value));
  return std::move(*this);
}

void ThriftValue::Remove(int field_id) {
  std::erase_if(items_, [&](const ThriftValue& field) { return field.field_id_ == field_id; });
}

bool ThriftValue::is_false() const { return type_ == kFalse; }

void ThriftValue::Write(std::string& out) const {
  if (type_ == kI16 || type_ == kI32 || type_ == kI64) {
    WriteSigned(number_, out);
  } else if (type_ == kList) {
    out += static_cast<char>(std::min(items_.size(), kLongListMark) << 4 | item_type_);
    if (items_.size() >= kLongListMark) WriteVarint(items_.size(), out);
    for (const ThriftValue& item : items_) item.Write(out);
  } else if (type_ == kStruct && bytes_.empty()) {
    int previous_id = 0;
    for (const ThriftValue& field : items_) {
      const int step = field.field_id_ - previous_id;
      const bool short_form = step > 0 && step <= 15;
      out += static_cast<char>((short_form ? step << 4 : 0) | field.type_);
      if (!short_form) WriteSigned(field.field_id_, out);
      field.Write(out);
      previous_id = field.field_id_;
    }
    out += static_cast<char>(kStop);
  } else {
    if (type_ == kBinary) WriteVarint(bytes_.size(), out);
    out += bytes_;
  }
}

}  // namespace fluvial
