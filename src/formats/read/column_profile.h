#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/read/column_plan.h"
#include "formats/read/notices.h"
#include "formats/read/value_profile.h"

namespace fluvial::formats {

/// What a column has held, with the fields and elements inside it. The root stands for the rows.
class ColumnProfile {
 public:
  /// `known` is the plan of a column whose type is already settled, or null.
  ColumnProfile(std::string name, const ColumnPlan* known)
      : name_(std::move(name)), known_(known) {}

  const std::string& name() const { return name_; }
  const ColumnPlan* known() const { return known_; }
  ValueProfile& values() { return values_; }
  const std::vector<ColumnProfile>& children() const { return children_; }

  /// How many rows there were, or how often a JSON object had this key.
  std::int64_t occurrences() const { return occurrences_; }
  void CountOccurrence() { ++occurrences_; }

  /// The field with this name in any letter case, which is added if it is new. A name that loosely
  /// means a known field is spelled as that one is. The reference lasts until the next call.
  ColumnProfile& Child(std::string_view name);

  /// Likewise, for a name that has been matched to the known ones already.
  ColumnProfile& ExactChild(const std::string& name);

  /// An array's elements, or a map's values.
  ColumnProfile& Element();

  /// `later` comes after all that this profile has seen.
  void Merge(const ColumnProfile& later);

  /// This column and all inside it.
  int CountColumns() const;

  /// What the values show of how they are written, on top of `given`.
  SpellingEvidence FindEvidence(Spelling given);

  /// Ends the profile of one file. A column that does not show how it is written follows the
  /// others.
  FileSpellings Settle(const Spelling& given);

  /// The chosen type, the known one with any new fields, or the narrowest that keeps every value.
  Field InferField(const ReadFileOptions& options, Notices& notices, const std::string& path) const;

 private:
  void ForEach(const std::string& path,
               const std::function<void(const std::string&, ColumnProfile&)>& visit);
  Field InferUnknownField(const ReadFileOptions& options, Notices& notices,
                          const std::string& path) const;

  std::string name_;
  const ColumnPlan* known_;
  ValueProfile values_;
  std::int64_t occurrences_ = 0;
  std::vector<ColumnProfile> children_;
  std::unordered_map<std::string, std::size_t> child_by_folded_name_;
  std::size_t expected_child_ = 0;
  std::vector<ColumnProfile> element_;  // One or none.
};

}  // namespace fluvial::formats
