#include "columnar/encode/footer_bounds.h"

#include "base/text.h"
#include "columnar/parquet_fields.h"

namespace fluvial {
namespace {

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
  if (rule.level == FileStatisticsLevel::kNone) metadata.Remove(column_field::kStatistics);
  ThriftValue* statistics = metadata.Find(column_field::kStatistics);
  if (!rule.max_bytes || statistics == nullptr) return;
  for (const auto& [field, exact_field] :
       {std::pair{statistics_field::kMin, statistics_field::kMinIsExact},
        {statistics_field::kMax, statistics_field::kMaxIsExact}}) {
    ThriftValue* bound = statistics->Find(field);
    if (bound == nullptr || !CutBound(bound->bytes(), *rule.max_bytes, rule.is_text)) continue;
    statistics->Set(exact_field, ThriftValue::Flag(false));
    if (field == statistics_field::kMin || RaisePrefix(bound->bytes(), rule.is_text)) continue;
    for (const int each : {statistics_field::kMin, statistics_field::kMax,
                           statistics_field::kMinIsExact, statistics_field::kMaxIsExact})
      statistics->Remove(each);
  }
}

std::optional<std::string> LimitedPageBounds(std::string_view index, const BoundsRule& rule) {
  if (rule.level != FileStatisticsLevel::kPage) return std::nullopt;
  if (!rule.max_bytes) return std::string(index);
  ThriftValue parsed = ThriftValue::ParseStruct(index);
  for (const int field : {column_index_field::kMins, column_index_field::kMaxes}) {
    for (ThriftValue& bound : parsed.At(field).items()) {
      if (!CutBound(bound.bytes(), *rule.max_bytes, rule.is_text)) continue;
      // Unordered: cutting at a character's start can change the order of two bounds.
      parsed.At(column_index_field::kOrder).number() = bounds_order::kNone;
      if (field == column_index_field::kMaxes && !RaisePrefix(bound.bytes(), rule.is_text))
        return std::nullopt;
    }
  }
  return parsed.Serialize();
}

}  // namespace fluvial
