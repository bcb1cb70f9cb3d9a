#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "base/numbers.h"
#include "formats/read/column_plan.h"
#include "formats/read/number_text.h"

namespace fluvial::formats {

/// Reads trimmed text as a value of one column. Each call returns nothing if the text is not of
/// that kind at all. It throws kInvalidValue for one that the column's type cannot hold exactly,
/// and kAmbiguousInput for one that the spelling does not settle.
class ScalarReader {
 public:
  explicit ScalarReader(const ColumnPlan& plan) : plan_(&plan) {}

  std::optional<std::int64_t> Integer(std::string_view text, DecimalMark mark, std::int64_t max);
  std::optional<Int128> Decimal(std::string_view text, DecimalMark mark);
  /// For float and double.
  template <typename Float>
  std::optional<Float> Floating(std::string_view text, DecimalMark mark);
  std::optional<std::int32_t> Date(std::string_view text) const;
  std::optional<std::int64_t> Timestamp(std::string_view text) const;

  /// For a column of numbers. Throws kAmbiguousInput if the text is likely a code, such as 01234,
  /// and returns whether it could be one.
  bool CheckForCode(std::string_view text);

  /// For text of the wrong kind.
  [[noreturn]] void FailUnreadable(std::string_view text) const;

 private:
  std::optional<NumberText> Number(std::string_view text, DecimalMark mark);
  std::optional<DateTime> Time(std::string_view text) const;
  [[noreturn]] void FailUnfit(std::string_view text, std::string_view reason) const;

  const ColumnPlan* plan_;
  std::string scratch_;
};

}  // namespace fluvial::formats
