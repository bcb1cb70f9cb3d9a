#include "formats/read/variant_from_json.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "formats/read/number_text.h"
#include "formats/variant_encoding.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kMaxShortString = 63;

template <typename Number>
void Store(Number number, std::size_t width, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), width);
}

std::size_t WidthFor(std::size_t largest) {
  return std::max<std::size_t>(1, (std::bit_width(largest) + 7) / 8);
}

std::string Header(VariantBasicType type, std::size_t rest) {
  std::string header;
  Store(rest << 2 | std::to_underlying(type), 1, header);
  return header;
}

/// The primitive that comes `step` places after `first`, with the low bytes of `number`.
template <typename Number = int>
std::string Primitive(VariantPrimitive first, std::size_t step = 0, Number number = 0,
                      std::size_t width = 0) {
  std::string out = Header(VariantBasicType::kPrimitive, std::to_underlying(first) + step);
  Store(number, width, out);
  return out;
}

std::string EncodeNumber(std::string_view text) {
  if (const auto integer = ParseNumber<std::int64_t>(text)) {
    const int step = int{!std::in_range<std::int8_t>(*integer)} +
                     int{!std::in_range<std::int16_t>(*integer)} +
                     int{!std::in_range<std::int32_t>(*integer)};
    return Primitive(VariantPrimitive::kInt8, step, *integer, std::size_t{1} << step);
  }
  std::string scratch;
  const auto number = text.find_first_of("eE") == std::string_view::npos
                          ? ReadNumber(text, '.', scratch)
                          : std::nullopt;
  if (number && number->whole_digits + number->scale <= kMaxDecimalPrecision) {
    if (const auto decimal = ParseDecimal(text, kMaxDecimalPrecision, number->scale)) {
      const int digits = number->whole_digits + number->scale;
      const int step = int{digits > 9} + int{digits > 18};
      std::string out = Primitive(VariantPrimitive::kDecimal4, step, number->scale, 1);
      Store(decimal->unscaled, std::size_t{4} << step, out);
      return out;
    }
  }
  const auto value = ParseNumber<double>(text);
  if (!value) Fail(ErrorCode::kInvalidInput, "{} is too large a number. Quote it.", Quoted(text));
  return Primitive(VariantPrimitive::kDouble, 0, *value, sizeof(double));
}

std::string EncodeString(std::string_view text) {
  if (text.size() <= kMaxShortString) {
    return Header(VariantBasicType::kShortString, text.size()).append(text);
  }
  return Primitive(VariantPrimitive::kString, 0, text.size(), 4).append(text);
}

/// Appends the offsets of `parts`, each `width` bytes wide, and then the parts.
void AppendParts(const std::vector<std::string>& parts, std::size_t width, std::string& out) {
  std::size_t offset = 0;
  Store(offset, width, out);
  for (const std::string& part : parts) Store(offset += part.size(), width, out);
  for (const std::string& part : parts) out += part;
}

std::size_t TotalSize(const std::vector<std::string>& parts) {
  std::size_t size = 0;
  for (const std::string& part : parts) size += part.size();
  return size;
}

class VariantEncoder {
 public:
  explicit VariantEncoder(JsonCursor& json) : json_(json) {}

  std::string ReadValue() {
    switch (json_.Peek()) {
      case JsonKind::kNumber:
        return EncodeNumber(json_.ReadRaw());
      case JsonKind::kString:
        return EncodeString(json_.ReadString());
      case JsonKind::kObject:
        return ReadObject();
      case JsonKind::kArray:
        return ReadArray();
      default:
        const std::string_view word = json_.ReadRaw();
        if (word == "null") return Primitive(VariantPrimitive::kNull);
        return Primitive(word == "true" ? VariantPrimitive::kTrue : VariantPrimitive::kFalse);
    }
  }

  std::string Metadata() const {
    const std::size_t width = WidthFor(std::max(keys_.size(), TotalSize(keys_)));
    std::string out;
    Store((width - 1) << 6 | kVariantVersion, 1, out);
    Store(keys_.size(), width, out);
    AppendParts(keys_, width, out);
    return out;
  }

 private:
  std::string ReadArray() {
    std::vector<std::string> elements;
    json_.ReadArray([&] { elements.push_back(ReadValue()); });
    const bool is_large = elements.size() > 0xFF;
    const std::size_t width = WidthFor(TotalSize(elements));
    std::string out = Header(VariantBasicType::kArray, (is_large ? 4 : 0) | (width - 1));
    Store(elements.size(), is_large ? 4 : 1, out);
    AppendParts(elements, width, out);
    return out;
  }

  std::string ReadObject() {
    // Readers search an object's members, so they must be in the order of their keys.
    std::map<std::string, std::string> members;
    json_.ReadObject([&](std::string_view key) {
      const auto [member, is_new] = members.emplace(key, "");
      if (!is_new) {
        Fail(ErrorCode::kInvalidInput, "an object has the key {} twice. Remove one.", Quoted(key));
      }
      if (key_ids_.emplace(key, keys_.size()).second) keys_.emplace_back(key);
      member->second = ReadValue();
    });
    const bool is_large = members.size() > 0xFF;
    const std::size_t id_width = WidthFor(keys_.size());
    std::string ids;
    std::vector<std::string> values;
    for (auto& [key, value] : members) {
      Store(key_ids_.at(key), id_width, ids);
      values.push_back(std::move(value));
    }
    const std::size_t width = WidthFor(TotalSize(values));
    std::string out =
        Header(VariantBasicType::kObject, (is_large ? 16 : 0) | (id_width - 1) << 2 | (width - 1));
    Store(members.size(), is_large ? 4 : 1, out);
    AppendParts(values, width, out += ids);
    return out;
  }

  JsonCursor& json_;
  std::vector<std::string> keys_;
  std::map<std::string, std::size_t> key_ids_;
};

}  // namespace

EncodedVariant ReadVariant(JsonCursor& json) {
  VariantEncoder encoder(json);
  std::string value = encoder.ReadValue();
  return {encoder.Metadata(), std::move(value)};
}

}  // namespace fluvial::formats
