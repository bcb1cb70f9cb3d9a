#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/read/date_text.h"
#include "formats/read/number_text.h"
#include "formats/read/spelling.h"
#include "protocol/schema.h"

namespace fluvial::formats {

/// Where a value is.
struct Place {
  const std::string* file = nullptr;
  std::int64_t line = 0;  ///< 0 for the file's path.
};

enum class ValueKind { kText, kNumber, kBoolean, kDate, kObject, kArray };

/// What the values of one column have been, from which its type follows. Profiles of the parts of
/// a file merge into that of the file, and once settled those merge into that of all the files.
class ValueProfile {
 public:
  /// A CSV value. `given` is what the options and the file's delimiter say.
  void AddText(std::string_view text, const Place& place, const Spelling& given);

  /// A JSON string, which may be a date but is never a number or a boolean.
  void AddString(std::string_view text, const Place& place, const Spelling& given);

  /// A JSON number.
  void AddNumber(std::string_view text, const Place& place);

  /// A value of which only the kind matters.
  void Add(ValueKind kind, std::string_view text, const Place& place);

  /// `later` comes after all that this profile has seen.
  void Merge(const ValueProfile& later);

  /// What the values show of how they are written, on top of `given`.
  Spelling Detect(Spelling given) const;

  /// Ends the profile of one file, by counting what does not fit `spelling` as text.
  void Settle(const Spelling& spelling);

  bool is_empty() const { return !has_values_; }

  /// Whether some number has a fraction, if the point is the decimal mark.
  bool has_fractions() const { return with_point_.has_fraction; }

  /// The kind of all the values, or else kText.
  ValueKind kind() const;

  /// The type, if kind() is not kObject or kArray.
  Type ScalarType() const;

  /// Why the column is text though its values look like something else, to follow "column X is
  /// text".
  std::optional<std::string> ExplainText() const;

  /// What a spreadsheet may have done to the numbers, to follow "column X".
  std::optional<std::string> ExplainDoubt(std::string_view name) const;

  /// Whether the numbers are whole if commas group thousands, as in 1,234, and otherwise are not.
  bool IsWholeOnlyWithPoint() const {
    return !with_point_.has_fraction && with_comma_.has_remainder;
  }

 private:
  /// The first value with some trait.
  struct Example {
    std::string text;
    Place place;

    explicit operator bool() const { return place.file != nullptr; }
    std::string Describe() const;
    void Note(std::string_view value, const Place& at);
    void Note(const Example& other) { Note(other.text, other.place); }
  };

  /// The numbers, as read with one decimal mark.
  struct Numbers {
    int whole_digits = 0;
    int scale = 0;
    bool has_fraction = false;
    bool has_remainder = false;  // A fraction other than that of 1.000.
    bool has_non_serial = false;
    Example unreadable, code, shortened, beyond_long, beyond_double;

    void Add(const NumberText& number, std::string_view text, const Place& place);
    void Merge(const Numbers& later);
  };

  struct Obstacle {
    const Example* example;
    std::string_view reason;
  };

  static constexpr std::size_t kKinds = 6;

  bool IsHopeless() const;
  bool TryNumber(std::string_view text, const Place& place, const Spelling& given);
  bool TryDate(std::string_view text, const Place& place, const Spelling& given);
  void AddOther(std::string_view text, const Place& place);
  ValueKind MostCommonKind() const;
  std::optional<Obstacle> FindObstacle(ValueKind kind) const;
  std::optional<Obstacle> FindNumberObstacle() const;
  std::optional<Obstacle> FindDateObstacle() const;

  std::array<std::int64_t, kKinds> counts_{};
  std::array<Example, kKinds> firsts_;
  bool has_values_ = false;

  Numbers with_point_;  // After Settle, with the settled mark.
  Numbers with_comma_;
  Example non_finite_, lone_comma_;

  Example not_day_first_, not_month_first_, impossible_date_, short_year_, date_code_;
  Example zoned_, unzoned_, beyond_micros_;
  bool has_time_ = false;
};

}  // namespace fluvial::formats
