#include "ops/keys/key_check.h"

#include <algorithm>

#include "base/text.h"
#include "ops/define/new_keys.h"
#include "ops/keys/key_block.h"

namespace fluvial {
namespace {

using BlockHandler = std::function<void(const BatchPtr&)>;

/// Whether files give these columns the same values under both definitions.
bool HasSameKeyColumns(const TableStep& table, const std::vector<std::string>& names) {
  const TableDefinition& after = *table.after->definition;
  return table.before && std::ranges::all_of(names, [&](const std::string& name) {
           const auto index = table.before->schema.Find(name);
           if (!index) return false;
           const Field& old = table.before->schema.children[*index];
           const Field& now = after.schema.children[RequireColumn(after.schema, name)];
           return old.type == now.type &&
                  PhysicalName(old, table.before->mapping) == PhysicalName(now, after.mapping);
         });
}

bool HeldBefore(const TableStep& table, const Key& key) {
  return HasSameKeyColumns(table, key.columns) && std::ranges::contains(KeysOf(*table.before), key);
}

std::vector<ChangedFile> AllAsAdded(const TableStep& table) {
  const auto files = SelectFiles(*table.after, {}, table.context.resources.threads);
  return {files.begin(), files.end()};
}

/// Passes on the keys of the rows that were inserted, or deleted, as many at a time as fit.
void ForEachKeyBlock(const TableContext& table, const KeyColumns& key,
                     std::vector<ChangedFile> files, std::string_view type, const Control& control,
                     const BlockHandler& handle_block) {
  constexpr std::int64_t kMaxBlockBytes = 1 << 30;
  std::erase_if(files, [&](const ChangedFile& file) {
    return !file.before && file.removes() != (type == change_type::kDelete);
  });
  if (files.empty()) return;
  TableContext context = table;
  context.resources.memory_budget_bytes /= 4;
  const ScanSpec spec{key.table, key.columns};
  const auto run = [&](const ScanTask& task, const BatchHandler& handle) {
    ReadChangedRows(context, spec, files[task.file_index], task,
                    [&](std::string_view found, const BatchPtr& rows) {
                      return handle(found == type ? rows : rows->Slice(0, 0));
                    });
  };
  const auto rows = StreamTasks(
      context, nullptr,
      files | std::views::transform(&ChangedFile::file) | std::ranges::to<std::vector>(), run,
      "checking keys", control);
  std::vector<BatchPtr> held;
  std::int64_t bytes = 0;
  while (const BatchPtr batch = rows->Next()) {
    held.push_back(batch);
    bytes += BytesOf(*batch) + batch->num_rows() * KeyBlock::kBytesPerRow;
    if (bytes < std::min(context.resources.memory_budget_bytes, kMaxBlockBytes)) continue;
    const BatchPtr block = Concatenated(std::exchange(held, {}));
    handle_block(block);
    bytes = 0;
  }
  if (!held.empty()) handle_block(Concatenated(held));
}

/// A file that has left the table may be gone, and then all rows have to tell.
void CheckChangesOrAll(bool held_before, const std::function<void()>& check_changes,
                       const std::function<void()>& check_all) {
  try {
    if (held_before) {
      check_changes();
      return;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileNotFound) throw;
  }
  check_all();
}

void RequireNoNullKey(const TableStep& table, const Key& key, const KeyColumns& columns,
                      const arrow::RecordBatch& rows) {
  for (const ArrayPtr& column : rows.columns()) {
    if (column->null_count() == 0) continue;
    std::int64_t row = 0;
    while (column->IsValid(row)) ++row;
    Fail(ErrorCode::kConstraintViolated,
         "a row with {} breaks {} of {}, which allows no null. Correct or remove it; nothing was "
         "written.",
         columns.Shown(rows, row), key.Described(), table.name);
  }
}

}  // namespace

void RequireUnique(const TableStep& table, const Key& key, const Control& control) {
  const KeyColumns columns(table.after->definition, key.columns, /*as_longs=*/false);
  const auto check_block = [&](const BatchPtr& rows) {
    if (key.kind == KeyKind::kPrimary) RequireNoNullKey(table, key, columns, *rows);
    KeyBlock block(columns, rows);
    block.CountIn(table.context, *table.after, columns, control);
    const BatchPtr doubled = block.RowsCounted(2);
    if (doubled->num_rows() == 0) return;
    Fail(ErrorCode::kConstraintViolated,
         "two rows with {} break {} of {}. Correct or remove one; nothing was written.",
         columns.Shown(*doubled, 0), key.Described(), table.name);
  };
  const auto check = [&](std::vector<ChangedFile> files) {
    ForEachKeyBlock(table.context, columns, std::move(files), change_type::kInsert, control,
                    check_block);
  };
  CheckChangesOrAll(
      HeldBefore(table, key), [&] { check(table.changed); }, [&] { check(AllAsAdded(table)); });
}

void RequireParents(const TableStep& child, const Key& key, const TableStep& parent,
                    const Control& control) {
  const TableDefinition& parents_table = *parent.after->definition;
  if (!parents_table.IsManaged()) {
    Fail(ErrorCode::kStillInUse, "{} of {} needs {} to be a managed table. Drop that key first.",
         key.Described(), child.name, parent.name);
  }
  RequireReferable(key, child.after->definition->schema, parents_table.schema,
                   parents_table.metadata.properties, child.name, parent.name);
  const KeyColumns childs(child.after->definition, key.columns, /*as_longs=*/true);
  const KeyColumns parents(parent.after->definition, key.parent_columns, /*as_longs=*/true);
  // Wherever the keys come from, the fault is one that the parent lacks and the child has.
  const auto check = [&](const TableStep& from, const KeyColumns& columns,
                         std::vector<ChangedFile> files, std::string_view type) {
    ForEachKeyBlock(
        from.context, columns, std::move(files), type, control, [&](const BatchPtr& rows) {
          KeyBlock block(columns, rows);
          block.CountIn(parent.context, *parent.after, parents, control);
          const BatchPtr lacking = block.RowsCounted(0);
          if (lacking->num_rows() == 0) return;
          KeyBlock suspects(columns, lacking);
          suspects.CountIn(child.context, *child.after, childs, control);
          const BatchPtr orphans = Concatenated({suspects.RowsCounted(1), suspects.RowsCounted(2)});
          if (orphans->num_rows() == 0) return;
          if (type == change_type::kDelete) {
            Fail(ErrorCode::kConstraintViolated,
                 "the row of {} with {} cannot go, since {} of {} refers to it. Delete or update "
                 "the rows that do, in the same transaction or before; nothing was written.",
                 parent.name, columns.Shown(*orphans, 0), key.Described(), child.name);
          }
          Fail(ErrorCode::kConstraintViolated,
               "a row with {} breaks {} of {}: {} has no such key. Add it there, or correct the "
               "row; nothing was written.",
               columns.Shown(*orphans, 0), key.Described(), child.name, parent.name);
        });
  };
  CheckChangesOrAll(
      HeldBefore(child, key) && HasSameKeyColumns(parent, key.parent_columns),
      [&] {
        check(parent, KeyColumns(parent.before, key.parent_columns, /*as_longs=*/true),
              parent.changed, change_type::kDelete);
        check(child, childs, child.changed, change_type::kInsert);
      },
      [&] { check(child, childs, AllAsAdded(child), change_type::kInsert); });
}

bool MayOrphan(const TableStep& parent) {
  if (!parent.before) return false;
  const std::vector<Key> after = KeysOf(*parent.after->definition);
  return std::ranges::any_of(KeysOf(*parent.before), [&](const Key& key) {
    return !key.is_foreign() &&
           (!std::ranges::contains(after, key) || !HasSameKeyColumns(parent, key.columns) ||
            std::ranges::any_of(parent.changed, &ChangedFile::removes));
  });
}

}  // namespace fluvial
