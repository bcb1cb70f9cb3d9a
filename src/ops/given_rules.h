#pragma once

#include "expr/expression.h"
#include "protocol/schema.h"

// The formulas, defaults, identities and invariants that come in the metadata of a user's fields.

namespace fluvial {

/// For a new schema: throws kInvalidSchema unless they can be honoured, and gives their values the
/// JSON types that other engines expect.
Schema WithCheckedRules(Schema schema, const expr::Context& expressions);

/// Throws kInvalidSchema if a field that only `after` has brings a rule, which old rows would
/// break.
void RefuseRulesOfAddedFields(const Schema& before, const Schema& after);

}  // namespace fluvial
