#include "ops/keys/key_block.h"

#include <bit>

#include "base/text.h"
#include "data/row_rules.h"
#include "data/scan.h"
#include "expr/cast.h"
#include "expr/comparison.h"
#include "ops/define/column_names.h"
#include "ops/keys/number_sieve.h"

namespace fluvial {
namespace {

constexpr std::uint8_t kRepeatedKey = 0xFF;

}  // namespace

KeyColumns::KeyColumns(DefinitionPtr of, const std::vector<std::string>& names, bool as_longs)
    : table(std::move(of)) {
  // Keys are equal by what is stored, whatever padding a column's declaration would add.
  Schema plain = table->schema;
  for (Field& field : plain.children) field.metadata.clear();
  for (const std::string& name : names) {
    columns.push_back(RequireColumn(plain, name));
    expr::NodePtr value = ValueAtPath(plain, {columns.back()}).node();
    if (as_longs && value->type.is_integral() && value->type.kind != TypeKind::kLong)
      value = expr::MakeCast(value, {TypeKind::kLong});
    side.keys.emplace_back(value);
    side.nulls_match.push_back(false);
  }
}

std::string KeyColumns::Shown(const arrow::RecordBatch& rows, std::int64_t row) const {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const int column : columns) {
    const Field& field = table->schema.children[column];
    names.push_back(NamesToSql({field.name}));
    values.push_back(ShownValue(*rows.GetColumnByName(field.name), row, field.type));
  }
  if (columns.size() == 1) return std::format("{} = {}", names[0], values[0]);
  return std::format("({}) = ({})", Join(names), Join(values));
}

/// The keys of a batch.
class KeyBlock::Values {
 public:
  Values(const KeyColumns& key, std::span<const ArrayPtr> arrays) : keys_(key.side.keys) {
    for (const ArrayPtr& array : arrays) readers_.emplace_back(*array);
  }

  bool Equals(std::int32_t row, const Values& other, std::int32_t other_row) const {
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      const bool is_equal = expr::WithRepresentation(keys_[i].type(), [&]<typename T>() {
        return expr::Holds(expr::Comparison::kEqual, readers_[i].Get<T>(row),
                           other.readers_[i].Get<T>(other_row));
      });
      if (!is_equal) return false;
    }
    return true;
  }

 private:
  const std::vector<expr::BoundExpression>& keys_;
  std::vector<expr::Reader> readers_;
};

KeyBlock::KeyBlock(const KeyColumns& key, BatchPtr rows)
    : key_(key),
      rows_(std::move(rows)),
      keyed_(key.side.Hash(rows_, &values_)),
      slots_(std::bit_ceil(2 * keyed_.rows.size() + 1), -1),
      counts_(keyed_.rows.size()) {
  const Values values(key_, values_);
  for (std::int32_t i = 0; i < std::ssize(keyed_.rows); ++i) {
    Prefetch(keyed_.hashes, i);
    std::int32_t& slot = slots_[SlotOf(keyed_.hashes[i], values, values, keyed_.rows[i])];
    if (slot < 0) {
      slot = i;
    } else {
      counts_[i].store(kRepeatedKey, std::memory_order_relaxed);
    }
  }
}

void KeyBlock::Prefetch(std::span<const std::uint64_t> hashes, std::size_t now) const {
  constexpr std::size_t kAhead = 16;
  if (now + kAhead < hashes.size())
    __builtin_prefetch(&slots_[hashes[now + kAhead] & (slots_.size() - 1)]);
}

std::size_t KeyBlock::SlotOf(std::uint64_t hash, const Values& ours, const Values& values,
                             std::int32_t row) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = hash & mask;
  for (; slots_[slot] >= 0; slot = (slot + 1) & mask) {
    const std::int32_t held = slots_[slot];
    if (keyed_.hashes[held] == hash && ours.Equals(keyed_.rows[held], values, row)) break;
  }
  return slot;
}

void KeyBlock::CountIn(const TableContext& context, const TableState& state, const KeyColumns& key,
                       const Control& control) {
  if (keyed_.rows.empty()) return;
  const JoinKeys join(key.side, key_.side);
  KeyBounds bounds(join);
  // In parts, so that it soon gives up listing them.
  constexpr std::int64_t kPartRows = 1 << 16;
  for (std::int64_t first = 0; first < rows_->num_rows(); first += kPartRows) {
    std::vector<ArrayPtr> part;
    for (const ArrayPtr& column : values_) part.push_back(column->Slice(first, kPartRows));
    bounds.Add(part);
  }
  ScanSpec spec{key.table, key.columns, bounds.TargetCondition(), /*filter_only_skips=*/true};
  const Values ours(key_, values_);
  const NumberSieve sieve(*values_.front());
  const auto count = [&](std::size_t /*file*/, BatchPtr rows) {
    if (const auto passing = sieve.Passing(*key.side.keys.front().Evaluate(*rows))) {
      if (passing->empty()) return;
      rows = TakeRows(rows, *passing);
    }
    std::vector<ArrayPtr> arrays;
    const KeyedRows keyed = key.side.Hash(rows, &arrays);
    const Values values(key, arrays);
    for (std::size_t i = 0; i < keyed.rows.size(); ++i) {
      Prefetch(keyed.hashes, i);
      const std::int32_t held = slots_[SlotOf(keyed.hashes[i], ours, values, keyed.rows[i])];
      std::uint8_t none = 0;
      if (held >= 0 && !counts_[held].compare_exchange_strong(none, 1, std::memory_order_relaxed))
        counts_[held].store(2, std::memory_order_relaxed);
    }
  };
  const auto files = SelectFiles(state, SelectorOf(spec), context.resources.threads);
  if (!context.trusts_footers) spec.filter.reset();
  if (!files.empty()) VisitRows(context, spec, files, control, count);
}

BatchPtr KeyBlock::RowsCounted(int times) const {
  std::vector<std::int32_t> rows;
  for (const auto& [row, count] : std::views::zip(keyed_.rows, counts_)) {
    if (count.load(std::memory_order_relaxed) == times) rows.push_back(row);
  }
  return TakeRows(rows_, rows);
}

}  // namespace fluvial
