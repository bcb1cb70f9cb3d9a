#include "columnar/footer_bounds.h"

#include "base/text.h"

namespace fluvial {
namespace {

// Field ids of parquet.thrift.
constexpr int kChunkStatisticsField = 12;
constexpr int kMaxField = 5;
constexpr int kMinField = 6;
constexpr int kMaxIsExactField = 7;
constexpr int kMinIsExactField = 8;
namespace index_field {
constexpr int kMins = 2;
constexpr int kMaxes = 3;
constexpr int kBoundaryOrder = 4;
}  // namespace index_field

/// Returns whether it was too long.
bool CutBound(std::string& bound, std::int64_t max_bytes, bool is_text) {
  if (std::ssize(bound) <= max_bytes) return false;
  while (is_text && max_bytes > 0 && IsUtf8Continuation(bound[max_bytes])) --max_bytes;
  bound.resize(max_bytes);
  return true;
}

/// Puts a prefix above all that starts with it. False if no value of its length is.
bool RaisePrefix(std::string& prefix, bool is_text) {
  while (!prefix.empty()) {
    const auto last = static_cast<unsigned char>(prefix.back());
    if (is_text ? last != 0x7F && last != 0xBF : last != 0xFF) {
      prefix.back() = static_cast<char>(last + 1);
      return true;
    }
    CutBound(prefix, std::ssize(prefix) - 1, is_text);
  }
  return false;
}

}  // namespace

void LimitChunkBounds(ThriftValue& metadata, const BoundsRule& rule) {
  if (rule.level == FileStatisticsLevel::kNone) metadata.Remove(kChunkStatisticsField);
  ThriftValue* statistics = metadata.Find(kChunkStatisticsField);
  if (!rule.max_bytes || statistics == nullptr) return;
  for (const auto& [field, exact_field] :
       {std::pair{kMinField, kMinIsExactField}, {kMaxField, kMaxIsExactField}}) {
    ThriftValue* bound = statistics->Find(field);
    if (bound == nullptr || !CutBound(bound->bytes(), *rule.max_bytes, rule.is_text)) continue;
    if (ThriftValue* is_exact = statistics->Find(exact_field)) is_exact->SetFalse();
    if (field == kMinField || RaisePrefix(bound->bytes(), rule.is_text)) continue;
    for (const int each : {kMinField, kMaxField, kMinIsExactField, kMaxIsExactField})
      statistics->Remove(each);
  }
}

std::optional<std::string> LimitedPageBounds(std::string_view index, const BoundsRule& rule) {
  if (rule.level != FileStatisticsLevel::kPage) return std::nullopt;
  if (!rule.max_bytes) return std::string(index);
  ThriftValue parsed = ThriftValue::ParseStruct(index);
  for (const int field : {index_field::kMins, index_field::kMaxes}) {
    for (ThriftValue& bound : parsed.At(field).items()) {
      if (!CutBound(bound.bytes(), *rule.max_bytes, rule.is_text)) continue;
      // Unordered: cutting at a character's start can change the order of two bounds.
      parsed.At(index_field::kBoundaryOrder).number() = 0;
      if (field == index_field::kMaxes && !RaisePrefix(bound.bytes(), rule.is_text))
        return std::nullopt;
    }
  }
  return parsed.Serialize();
}

}  // namespace fluvial
