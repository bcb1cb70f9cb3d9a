#include "formats/write/variant_json.h"

#include <cstring>

#include "base/calendar.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "formats/scalar_text.h"
#include "formats/variant_encoding.h"

namespace fluvial::formats {
namespace {

constexpr int kMaxVariantDepth = 1000;

void Require(bool well_formed) {
  if (!well_formed) {
    Fail(ErrorCode::kCorruptData,
         "a variant value is malformed, so it cannot be written as text. Export to Parquet or "
         "Arrow to get its bytes.");
  }
}

std::string_view Slice(std::string_view bytes, std::size_t offset, std::size_t size) {
  Require(offset <= bytes.size() && size <= bytes.size() - offset);
  return bytes.substr(offset, size);
}

std::string_view From(std::string_view bytes, std::size_t offset) {
  Require(offset <= bytes.size());
  return bytes.substr(offset);
}

template <typename Number>
Number Load(std::string_view bytes, std::size_t offset = 0, std::size_t width = sizeof(Number)) {
  Number number{};
  std::memcpy(&number, Slice(bytes, offset, width).data(), width);
  return number;
}

std::size_t LoadSize(std::string_view bytes, std::size_t offset, std::size_t width) {
  return Load<std::uint32_t>(bytes, offset, width);
}

void AppendString(std::string_view text, std::string& out) {
  Require(IsValidUtf8(text));
  AppendJsonString(text, out);
}

template <typename Unscaled>
void AppendDecimal(std::string_view bytes, std::string& out) {
  const int scale = Load<std::uint8_t>(bytes);
  Require(scale <= kMaxDecimalPrecision);
  out += FormatDecimal(Load<Unscaled>(bytes, 1), scale);
}

std::string FormatNanos(std::int64_t nanos) {
  const std::int64_t below_micros = (nanos % 1000 + 1000) % 1000;
  return std::format("{}{:03}", FormatDateTime(FloorDivide(nanos, 1000), 'T', 6), below_micros);
}

/// The primitives that JSON holds as strings which need no escapes.
void AppendUnquoted(VariantPrimitive type, std::string_view bytes, std::string& out) {
  using enum VariantPrimitive;
  switch (type) {
    case kDate:
      out += FormatDate(Load<std::int32_t>(bytes));
      return;
    case kTimestamp:
    case kTimestampNtz:
      return AppendTimestamp(Load<std::int64_t>(bytes), type == kTimestamp, 'T', out);
    case kTimestampNanos:
    case kTimestampNtzNanos:
      out.append(FormatNanos(Load<std::int64_t>(bytes))).append(type == kTimestampNanos ? "Z" : "");
      return;
    case kTime: {
      const std::string text = FormatDateTime(Load<std::int64_t>(bytes));
      out.append(text, text.find(' ') + 1);
      return;
    }
    case kBinary:
      return AppendBase64(Slice(bytes, 4, LoadSize(bytes, 0, 4)), out);
    case kUuid:
      for (std::size_t i = 0; i < 16; i += 2) {
        if (i >= 4 && i <= 10) out += '-';
        AppendHex(Slice(bytes, i, 2), out);
      }
      return;
    default:
      Require(false);
  }
}

void AppendPrimitive(VariantPrimitive type, std::string_view bytes, std::string& out) {
  using enum VariantPrimitive;
  switch (type) {
    case kNull:
      out += "null";
      return;
    case kTrue:
    case kFalse:
      out += type == kTrue ? "true" : "false";
      return;
    case kInt8:
      return AppendInteger(Load<std::int8_t>(bytes), out);
    case kInt16:
      return AppendInteger(Load<std::int16_t>(bytes), out);
    case kInt32:
      return AppendInteger(Load<std::int32_t>(bytes), out);
    case kInt64:
      return AppendInteger(Load<std::int64_t>(bytes), out);
    case kFloat:
      return AppendJsonFloat(Load<float>(bytes), out);
    case kDouble:
      return AppendJsonFloat(Load<double>(bytes), out);
    case kDecimal4:
      return AppendDecimal<std::int32_t>(bytes, out);
    case kDecimal8:
      return AppendDecimal<std::int64_t>(bytes, out);
    case kDecimal16:
      return AppendDecimal<Int128>(bytes, out);
    case kString:
      return AppendString(Slice(bytes, 4, LoadSize(bytes, 0, 4)), out);
    default:
      AppendUnquoted(type, bytes, out += '"');
      out += '"';
  }
}

class VariantDecoder {
 public:
  VariantDecoder(std::string_view metadata, std::size_t value_bytes, std::string& out)
      : metadata_(metadata), values_left_(value_bytes), out_(out) {
    const int header = Load<std::uint8_t>(metadata);
    Require((header & 0xF) == kVariantVersion);
    key_offset_width_ = (header >> 6) + 1;
    key_count_ = LoadSize(metadata, 1, key_offset_width_);
  }

  void Append(std::string_view value, int depth) {
    // Each value takes a byte, unless offsets are shared so as to multiply the output.
    Require(depth <= kMaxVariantDepth && values_left_-- > 0);
    const unsigned first = Load<std::uint8_t>(value);
    const unsigned header = first >> 2;
    value.remove_prefix(1);
    switch (static_cast<VariantBasicType>(first & 3)) {
      case VariantBasicType::kPrimitive:
        return AppendPrimitive(static_cast<VariantPrimitive>(header), value, out_);
      case VariantBasicType::kShortString:
        return AppendString(Slice(value, 0, header), out_);
      case VariantBasicType::kObject:
        return AppendMembers(
            value, {(header & 16) != 0 ? 4U : 1U, ((header >> 2) & 3) + 1, (header & 3) + 1},
            depth);
      case VariantBasicType::kArray:
        return AppendMembers(value, {(header & 4) != 0 ? 4U : 1U, 0, (header & 3) + 1}, depth);
    }
  }

 private:
  struct Widths {
    std::size_t count;
    std::size_t key_id;  // 0 in an array.
    std::size_t offset;
  };

  std::string_view Key(std::size_t id) const {
    Require(id < key_count_);
    const std::size_t width = key_offset_width_;
    const std::size_t begin = LoadSize(metadata_, 1 + (id + 1) * width, width);
    const std::size_t end = LoadSize(metadata_, 1 + (id + 2) * width, width);
    return Slice(metadata_, 1 + (key_count_ + 2) * width + begin, end - begin);
  }

  void AppendMembers(std::string_view bytes, Widths widths, int depth) {
    const bool is_object = widths.key_id > 0;
    const std::size_t count = LoadSize(bytes, 0, widths.count);
    const std::size_t offsets = widths.count + count * widths.key_id;
    const std::string_view values = From(bytes, offsets + (count + 1) * widths.offset);
    out_ += is_object ? '{' : '[';
    for (std::size_t i = 0; i < count; ++i) {
      if (i > 0) out_ += ',';
      if (is_object) {
        AppendString(Key(LoadSize(bytes, widths.count + i * widths.key_id, widths.key_id)), out_);
        out_ += ':';
      }
      Append(From(values, LoadSize(bytes, offsets + i * widths.offset, widths.offset)), depth + 1);
    }
    out_ += is_object ? '}' : ']';
  }

  std::string_view metadata_;
  std::size_t key_offset_width_;
  std::size_t key_count_;
  std::size_t values_left_;
  std::string& out_;
};

}  // namespace

void AppendVariantAsJson(std::string_view metadata, std::string_view value, std::string& out) {
  VariantDecoder(metadata, value.size(), out).Append(value, 0);
}

}  // namespace fluvial::formats
