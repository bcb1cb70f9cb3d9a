#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "fluvial/files.h"

namespace fluvial::formats {

enum class DecimalMark {
  kUnknown,        ///< 1.5 and 1,234.5 can be read, but not 1.234, 1,234 or 1,5.
  kProbablyPoint,  ///< 1.234 can be too.
  kPoint,
  kComma,
};

/// How one column of one file writes its numbers and dates. A value that needs what is not known
/// here is refused as ambiguous.
struct Spelling {
  DecimalMark mark = DecimalMark::kUnknown;
  std::optional<DateOrder> date_order;
  /// Only an order that the user gave is trusted with two-digit years.
  bool date_order_is_given = false;
  /// Whether the column's own values may show that its mark is the comma. They may not where
  /// commas separate values, since "1,5" is then as likely a list.
  bool may_detect_comma = true;
};

/// What the columns of some rows show.
struct SpellingEvidence {
  std::set<DecimalMark> marks;
  std::set<DateOrder> orders;
  bool has_fractions = false;
};

/// The one spelling of all columns of an input that is read in parts. It is settled by the first
/// rows that show it, and no later ones change how a value is read.
struct RunningSpelling {
  DecimalMark mark = DecimalMark::kUnknown;
  std::optional<DateOrder> date_order;
  /// 1.234 is then not taken to have a decimal point for want of evidence.
  bool has_seen_comma = false;

  /// The spelling to read the rows with. `given` is what the options and the format say.
  Spelling Learn(const SpellingEvidence& evidence, Spelling given);
};

/// The spelling that the options ask for, with `mark` where they name none.
Spelling SpellingOfOptions(const ReadFileOptions& options, DecimalMark mark, bool may_detect_comma);

/// Whether trimmed text is a usual way to write a missing value: NA, N/A, NULL and the like.
bool IsNullMarker(std::string_view text);

/// true or false, in any letter case.
std::optional<bool> ReadBoolean(std::string_view text);

/// Also yes and no, t and f, y and n, and 1 and 0, for a column that is known to be boolean.
std::optional<bool> ReadAnyBoolean(std::string_view text);

/// Trim, and no-break spaces too; quick where there is nothing to remove.
std::string_view TrimValue(std::string_view text);

}  // namespace fluvial::formats
