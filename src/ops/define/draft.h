#pragma once

#include <optional>
#include <vector>

#include "log/transaction.h"
#include "ops/define/column_names.h"

namespace fluvial {

/// A table's definition while an operation changes it. Every change passes Finish, which checks it
/// and adds what follows from it.
class DefinitionDraft {
 public:
  /// Of the transaction's table, or of a new one without columns.
  explicit DefinitionDraft(LogTransaction& transaction);

  Metadata metadata;  ///< Its schema_json is made from `schema`.
  Schema schema = Type::Struct({});
  /// Absent if the table has never been clustered.
  std::optional<std::vector<ColumnNames>> clustering;
  /// Beyond those that schema and properties need.
  std::vector<std::string> features;

  /// For a table whose files all go: forgets all but what must hold across its history.
  void StartAnew();

  /// Adds the columns and fields that only `incoming` has, and widens types if the table allows it.
  void Evolve(const Schema& incoming);

  /// Its values are text in the log, which would read as other numbers in a wider type.
  bool IsFloatPartition(const Field& column) const;

  /// For a table that takes over files which were written with this mapping.
  void AdoptFiles(ColumnMapping mapping) { files_mapping_ = mapping; }

  /// A user's. Throws kInvalidArgument.
  void SetProperties(const Properties& requested);

  /// Whether the table will have the feature catalogManaged.
  bool IsManaged() const;

  /// Enters in `change` what differs from the table as it is, and returns the new definition.
  DefinitionPtr Finish(Change& change);

 private:
  void MapColumns();
  void SettleManagement();
  void SettleFeatureProperties();
  void BackfillRowIds(Change& change) const;

  LogTransaction& transaction_;
  StatePtr state_;
  bool keeps_files_;
  /// How the files that the table will have name their columns. Absent if there are none.
  std::optional<ColumnMapping> files_mapping_;
  bool sets_mapping_ = false;
};

[[noreturn]] void FailWithoutCatalog(const TableContext& context);

/// What must hold across a table's history: gives `properties` the values that `current` has.
void KeepLifelongProperties(const Properties& current, Properties& properties);

}  // namespace fluvial
