#pragma once

#include "ops/define/draft.h"
#include "protocol/keys.h"

namespace fluvial {

/// Puts the key into the draft, whose rows the commit will check against it. A primary key makes
/// its columns NOT NULL.
Key DefineKey(const KeyDefinition& wanted, const LogTransaction& transaction,
              DefinitionDraft& draft);

/// Defines those of a new table, in an order that lets one refer to another.
void DefineKeys(std::vector<KeyDefinition> keys, const LogTransaction& transaction,
                DefinitionDraft& draft);

/// For a draft whose columns have been replaced.
void KeepPrimaryKeyNotNull(DefinitionDraft& draft);

/// Throws unless the schema has the columns that the keys in the properties need.
void RequireKeyColumns(const Schema& schema, const Properties& properties);

/// Throws unless `parent` has a primary or unique key that the foreign key can refer to.
void RequireReferable(const Key& key, const Schema& child, const Schema& parent,
                      const Properties& parent_properties, std::string_view child_name,
                      std::string_view parent_name);

}  // namespace fluvial
