#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "log/table_context.h"
#include "log/table_state.h"
#include "ops/merge/join_keys.h"

namespace fluvial {

/// Some columns of a table, taken as one value.
struct KeyColumns {
  /// With `as_longs`, integers of any width are equal where their values are.
  KeyColumns(DefinitionPtr of, const std::vector<std::string>& names, bool as_longs);

  /// As in "(a, b) = (1, 'x')".
  std::string Shown(const arrow::RecordBatch& rows, std::int64_t row) const;

  DefinitionPtr table;
  std::vector<int> columns;
  JoinSide side;
};

/// Keys in memory, to be looked for in tables. Those with a null are left out.
class KeyBlock {
 public:
  /// Besides its columns.
  static constexpr std::int64_t kBytesPerRow = 40;

  /// `key` outlives it.
  KeyBlock(const KeyColumns& key, BatchPtr rows);

  /// Counts, up to 2, the rows of a version that have each key. It reads only the files, row groups
  /// and pages whose bounds allow one.
  void CountIn(const TableContext& context, const TableState& state, const KeyColumns& key,
               const Control& control);

  /// One row for each key that was counted so often.
  BatchPtr RowsCounted(int times) const;

 private:
  class Values;

  /// Fetches the slot of a key that comes a little later.
  void Prefetch(std::span<const std::uint64_t> hashes, std::size_t now) const;
  /// The slot that has this key, or else the free one for it.
  std::size_t SlotOf(std::uint64_t hash, const Values& ours, const Values& values,
                     std::int32_t row) const;

  const KeyColumns& key_;
  BatchPtr rows_;
  std::vector<ArrayPtr> values_;
  KeyedRows keyed_;
  /// Indices into `keyed_`, or -1.
  std::vector<std::int32_t> slots_;
  /// By such an index.
  std::vector<std::atomic<std::uint8_t>> counts_;
};

}  // namespace fluvial
