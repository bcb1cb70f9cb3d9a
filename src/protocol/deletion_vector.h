#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/environment.h"
#include "protocol/actions.h"
#include "protocol/row_set.h"

// A deletion vector is the set of a data file's rows that are deleted.

namespace fluvial {

/// Where a vector's bytes lie.
struct VectorExtent {
  std::string location;
  std::int64_t offset;
  std::int64_t size;
};

/// Absent for a vector that is inline in the log. All three throw kCorruptData.
std::optional<VectorExtent> LocateVector(const DeletionVectorDescriptor& descriptor,
                                         std::string_view table);
RowSet DecodeInlineVector(const DeletionVectorDescriptor& descriptor);
RowSet DecodeVector(const DeletionVectorDescriptor& descriptor, std::string_view extent);

/// The contents of a new file of vectors, directly in the table's folder.
class VectorFile {
 public:
  explicit VectorFile(Environment& environment);

  DeletionVectorDescriptor Append(const RowSet& rows);

  std::string name() const;
  const std::string& bytes() const { return bytes_; }

 private:
  std::array<std::uint8_t, 16> uuid_{};
  std::string bytes_ = "\1";  // The format's version.
};

}  // namespace fluvial
