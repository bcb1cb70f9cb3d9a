#include "protocol/statistics.h"

#include <algorithm>
#include <cmath>

#include "base/calendar.h"
#include "base/text.h"
#include "protocol/column_metadata.h"

namespace fluvial {
namespace {

constexpr std::size_t kStringPrefixCharacters = 32;

enum class Side { kMin, kMax };

std::optional<std::int64_t> Sum(std::optional<std::int64_t> a, std::optional<std::int64_t> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

/// Short text that sorts after everything which starts with `prefix`.
Value TextAbove(std::string prefix) {
  // Raising a last byte that is not at the end of its range keeps UTF-8 valid and its order.
  while (!prefix.empty()) {
    const auto last = static_cast<unsigned char>(prefix.back());
    if (last != 0x7F && last != 0xBF) {
      ++prefix.back();
      return prefix;
    }
    while (prefix.size() > 1 && IsUtf8Continuation(prefix.back())) prefix.pop_back();
    prefix.pop_back();
  }
  return {};
}

void Shorten(Value& bound, Side side) {
  const auto* text = std::get_if<std::string>(&bound);
  if (text == nullptr) return;
  std::string prefix(Utf8Prefix(*text, kStringPrefixCharacters));
  if (prefix.size() == text->size()) return;
  bound = side == Side::kMin ? std::move(prefix) : TextAbove(std::move(prefix));
}

std::optional<std::string> TimeBound(std::int64_t value, TypeKind kind) {
  if (!IsPortableTime(value, kind)) return std::nullopt;
  if (kind == TypeKind::kDate) return FormatDate(static_cast<std::int32_t>(value));
  // Spark cuts to milliseconds, but not every reader makes up for that. Exact suits them all.
  return FormatDateTime(value, 'T', value % kMicrosPerMilli == 0 ? 3 : 6) +
         (kind == TypeKind::kTimestamp ? "Z" : "");
}

std::optional<std::string> AsJsonString(const std::optional<std::string>& text) {
  if (!text || !IsValidUtf8(*text)) return std::nullopt;
  std::string json;
  AppendJsonString(*text, json);
  return json;
}

std::optional<std::string> BoundJson(const ColumnStatistics& column, const Type& type, Side side) {
  const Value& bound = side == Side::kMin ? column.min : column.max;
  if (IsNull(bound) || column.nan_count > 0) return std::nullopt;
  if (type.is_floating() && !std::isfinite(std::get<double>(bound))) return std::nullopt;
  // Every digit of a float, so that it stays exact if the column is widened to double.
  if (type.is_floating()) return FormatLikeJava(std::get<double>(bound));
  if (type.is_numeric()) return FormatValue(bound, type);
  if (type.kind == TypeKind::kString) return AsJsonString(std::get<std::string>(bound));
  if (type.kind == TypeKind::kDate || type.is_timestamp()) {
    return AsJsonString(TimeBound(std::get<std::int64_t>(bound), type.kind));
  }
  return std::nullopt;
}

/// The members of an object that mirrors the columns' nesting, with the leaves that have JSON.
template <typename LeafJson>
std::string Members(std::span<const StatisticsColumn> columns, const LeafJson& leaf_json) {
  std::string text;
  std::span<const std::string> open;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::optional<std::string> json = leaf_json(i);
    if (!json) continue;
    const std::span<const std::string> path = columns[i].physical_path;
    const auto parents = path.first(path.size() - 1);
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(open, parents).in1 - open.begin());
    text.append(open.size() - shared, '}');
    if (!text.empty()) text += ',';
    for (std::size_t depth = shared; depth < path.size(); ++depth) {
      AppendJsonString(path[depth], text);
      text += depth < parents.size() ? ":{" : ":";
    }
    text += *json;
    open = parents;
  }
  return text.append(open.size(), '}');
}

void WidenStringMax(std::string& max) {
  // Spark has marked a cut by appending U+FFFD, which is below some characters; others just cut.
  constexpr std::string_view kCutMark = "\xEF\xBF\xBD";
  const bool marked = max.ends_with(kCutMark);
  if (marked) max.resize(max.size() - kCutMark.size());
  if (marked || max.size() >= kStringPrefixCharacters) max += '\xFF';
}

void Widen(Value& bound, const Field& column, Side side) {
  const int direction = side == Side::kMin ? -1 : 1;
  if (auto* text = std::get_if<std::string>(&bound); text != nullptr && side == Side::kMax) {
    WidenStringMax(*text);
  } else if (auto* micros = std::get_if<std::int64_t>(&bound);
             micros != nullptr && column.type.is_timestamp()) {
    // Cutting to milliseconds lowers a maximum. Before 1970 some writers raise a minimum by it.
    const bool may_be_cut = *micros % kMicrosPerMilli == 0 && (side == Side::kMax || *micros <= 0);
    if (may_be_cut && __builtin_add_overflow(*micros, direction * kMicrosPerMilli, micros))
      bound = {};
  } else if (auto* unscaled = std::get_if<Int128>(&bound)) {
    // Some writers pass a decimal through a double, which keeps 15 digits.
    *unscaled += direction * ((*unscaled < 0 ? -*unscaled : *unscaled) / PowerOfTen(14));
    if (!FitsPrecision(*unscaled, column.type.precision)) bound = {};
  } else if (auto* number = std::get_if<double>(&bound)) {
    // The shortest digits of a float, read as the double that the column became, are another
    // number.
    if (column.metadata.contains(column_key::kTypeChanges))
      *number += direction * (std::abs(*number) * 1e-6 + 1e-44);
    if (std::isnan(*number)) bound = {};
  }
}

}  // namespace

void Accumulate(FileStatistics& total, const FileStatistics& more) {
  for (std::size_t i = 0; i < total.columns.size(); ++i) {
    ColumnStatistics& ours = total.columns[i];
    const ColumnStatistics& theirs = more.columns[i];
    if (ours.null_count == total.row_count) {
      ours.min = theirs.min;
      ours.max = theirs.max;
    } else if (theirs.null_count != more.row_count) {
      ours.min = IsNull(ours.min) || IsNull(theirs.min) ? Value() : std::min(ours.min, theirs.min);
      ours.max = IsNull(ours.max) || IsNull(theirs.max) ? Value() : std::max(ours.max, theirs.max);
    }
    ours.null_count = Sum(ours.null_count, theirs.null_count);
    ours.nan_count = Sum(ours.nan_count, theirs.nan_count);
  }
  total.row_count = Sum(total.row_count, more.row_count);
}

void ShortenStringBounds(FileStatistics& statistics) {
  for (ColumnStatistics& column : statistics.columns) {
    Shorten(column.min, Side::kMin);
    Shorten(column.max, Side::kMax);
  }
}

std::string StatisticsToJson(const FileStatistics& statistics,
                             std::span<const StatisticsColumn> columns) {
  const auto bounds = [&](Side side) {
    return Members(columns, [&](std::size_t i) {
      return BoundJson(statistics.columns[i], columns[i].type, side);
    });
  };
  const auto counts = [&](std::optional<std::int64_t> ColumnStatistics::* count) {
    return Members(columns, [&](std::size_t i) {
      return (statistics.columns[i].*count).transform([](std::int64_t n) {
        return std::to_string(n);
      });
    });
  };
  std::string json = "{";
  if (statistics.row_count) json += std::format(R"("numRecords":{},)", *statistics.row_count);
  json +=
      std::format(R"("minValues":{{{}}},"maxValues":{{{}}},"nullCount":{{{}}})", bounds(Side::kMin),
                  bounds(Side::kMax), counts(&ColumnStatistics::null_count));
  if (const std::string nans = counts(&ColumnStatistics::nan_count); !nans.empty()) {
    json += R"(,"nanCount":{)" + nans + "}";
  }
  if (statistics.tight_bounds)
    json += std::format(R"(,"tightBounds":{})", *statistics.tight_bounds);
  return json + "}";
}

void WidenLoggedBounds(ColumnStatistics& statistics, const Field& column) {
  Widen(statistics.min, column, Side::kMin);
  Widen(statistics.max, column, Side::kMax);
}

}  // namespace fluvial
