#pragma once

#include <optional>

#include "log/table_context.h"
#include "log/table_state.h"

namespace fluvial {

/// Reads a checkpoint of any kind, with its sidecars. The file actions are reconciled already.
LogActions ReadCheckpoint(const TableContext& context, const LogListing::Checkpoint& checkpoint);

/// The table as this checkpoint alone has it.
TableState StateOfCheckpoint(const TableContext& context, const LogListing::Checkpoint& checkpoint);

/// The names, in kSidecarFolder, of the files that hold a v2 checkpoint's file actions.
std::vector<std::string> SidecarsOf(const TableContext& context,
                                    const LogListing::Checkpoint& checkpoint);

/// Publishes a checkpoint of `state` whole or not at all, then points `_last_checkpoint` at it
/// unless a newer one is known.
void WriteCheckpoint(const TableContext& context, const TableState& state, bool has_newer = false);

/// The versions from one checkpoint to the next.
std::int64_t CheckpointInterval(const TableDefinition& table);

inline bool IsCheckpointDue(const TableState& state) {
  return state.version > 0 && state.version % CheckpointInterval(*state.definition) == 0;
}

/// The version in `_last_checkpoint`, if that can be read. It is only a hint.
std::optional<Version> LastCheckpointHint(const TableContext& context);

inline constexpr std::string_view kSidecarFolder = "_sidecars";
inline constexpr std::string_view kLastCheckpointName = "_last_checkpoint";

}  // namespace fluvial
