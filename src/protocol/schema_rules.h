#pragma once

#include <span>
#include <string>
#include <vector>

#include "protocol/schema.h"

namespace fluvial {

/// Whether the protocol's type widening allows this change. A type does not widen to itself.
bool IsWidening(const Type& from, const Type& to);

/// At every depth, but for the keys of maps.
Field AsNullable(Field field);

/// In Arrow a required field is so only where its struct is there; in a table, NOT NULL means that
/// the struct must be. So this lifts it from the fields of structs that may be missing.
Schema WithoutImpliedNotNull(Schema schema);

/// `table` with the columns and nested fields that only `incoming` has added at the end, nullable.
/// A void column takes the incoming type; no other type changes.
Schema MergeSchemas(const Schema& table, const Schema& incoming);

/// Throws kLimitExceeded for more columns than a table may have.
void RequireColumnCount(std::size_t count);

/// Of columns and nested fields.
std::size_t FieldCount(const Schema& schema);

/// Throws kInvalidSchema unless a table may have these columns and this partitioning.
void ValidateSchema(const Schema& schema, std::span<const std::string> partition_columns);

/// The names, at any depth, that Spark accepts only in a table with column mapping.
std::vector<std::string> NamesNeedingColumnMapping(const Schema& schema);

}  // namespace fluvial
