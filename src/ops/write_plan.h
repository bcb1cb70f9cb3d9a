#pragma once

#include <optional>
#include <span>
#include <string>

#include "data/table_writer.h"
#include "fluvial/definition.h"
#include "log/transaction.h"

// The steps of StageWrite and StageCreate, for a caller that has the rows stored elsewhere.

namespace fluvial {

/// A write that has passed every check that needs no row. It has touched nothing.
struct WritePlan {
  enum class Replaces {
    kNothing,
    kAll,
    kPartitions,  ///< Those that the new rows fall in.
    kRowsOfRule,  ///< Those that satisfy the intake's only rule.
  };

  Change change;
  WriteSpec spec;
  RowIntake::Spec intake;
  Replaces replaces = Replaces::kNothing;
  /// See PlanAsRearrangement.
  bool changes_data = true;
};

/// False if the write is to do nothing. Throws what MayCreate does.
bool MayWrite(LogTransaction& transaction, const WriteOptions& options);

/// After MayWrite. `cluster_by` follows the rule of WriteOptions::partition_by.
WritePlan PlanWrite(LogTransaction& transaction, const Schema& rows, const WriteOptions& options,
                    std::span<const std::string> cluster_by = {});

/// After MayCreate. `rows` is null for a table without any.
WritePlan PlanCreate(LogTransaction& transaction, const Schema* rows, const CreateOptions& options);

/// For an overwrite whose rows are, on the caller's word, those that it replaces. Streams and the
/// change feed pass over its commit, so this and StagePlan throw where that is plainly untrue.
void PlanAsRearrangement(WritePlan& plan);

RowRule ReplaceWhereRule(const std::string& predicate, const Schema& schema,
                         const expr::Context& expressions);

/// Stages the rows that were stored as the plan says, and the removal of those that they replace.
void StagePlan(LogTransaction& transaction, WritePlan plan, std::optional<WrittenRows> written,
               const IdentityNumbers& numbers, NewFiles created);

}  // namespace fluvial
