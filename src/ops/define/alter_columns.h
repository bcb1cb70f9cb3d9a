#pragma once

#include <functional>

#include "data/row_rules.h"
#include "fluvial/definition.h"
#include "ops/define/draft.h"

namespace fluvial {

/// One alteration in the making.
struct AlterWork {
  LogTransaction& transaction;
  const Control& control;
  DefinitionDraft draft;
  Change change;

  /// Passes these columns of all the table's rows to `visit`, and records the read.
  void ReadColumns(const std::vector<int>& columns,
                   const std::function<void(const BatchPtr&)>& visit);

  /// Throws kConstraintViolated if the table has a row that breaks the rule.
  void RequireOfAllRows(const RowRule& rule);
};

void Apply(const alter::AddColumns& request, AlterWork& work);
void Apply(const alter::DropColumns& request, AlterWork& work);
void Apply(const alter::RenameColumn& request, AlterWork& work);
void Apply(const alter::ChangeColumn& request, AlterWork& work);

}  // namespace fluvial
