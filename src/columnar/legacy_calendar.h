#pragma once

#include <string>

#include <parquet/type_fwd.h>

#include "base/arrow.h"

namespace fluvial {

/// Spark can write days before October 1582 in the Julian calendar, as Hive did, and times before
/// 1900 by old rules for the writer's zone. It marks such files; Spark 2 wrote no others.
class LegacyCalendar {
 public:
  explicit LegacyCalendar(const parquet::FileMetaData& file);

  bool is_used() const { return dates_ || timestamps_; }

  /// The column as Spark reads it. Throws kUnsupportedFeature for an old time
  /// from a zone other than UTC, which would take Java's zone tables.
  ArrayPtr Rebase(const ArrayPtr& column) const;

 private:
  ArrayPtr RebaseTimestamps(const ArrayPtr& column) const;

  bool dates_ = false;
  bool timestamps_ = false;
  std::string zone_;
};

}  // namespace fluvial
