#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/batches.h"
#include "protocol/reshape.h"
#include "protocol/schema.h"
#include "sql/query/duckdb.h"

// Columns to and from DuckDB, by way of Arrow's C interface. A variant is there a struct of its two
// encoded parts, so that it comes back exactly as it went.

namespace fluvial::sql {

/// Hands DuckDB columns of one Delta type. Threads may share it.
class ColumnSender {
 public:
  /// The connection outlives this.
  ColumnSender(duck::Connection* connection, const Type& type);

  duck::LogicalType* logical_type() const { return logical_type_.get(); }

  /// Makes `out` show the values, of which there are from 1 to kChunkRows.
  void Send(const ArrayPtr& values, duck::Vector* out) const;

 private:
  duck::OwnedChunk ToChunk(const ArrayPtr& values) const;

  duck::Connection* connection_;
  duck::Owned<duck::ConvertedSchema, &duck::Calls::destroy_arrow_converted_schema> schema_;
  duck::OwnedType logical_type_;
};

/// Takes chunks of given types from DuckDB, as they are in its Arrow form. Threads may share it.
class ChunkReceiver {
 public:
  /// Throws kQueryFailed for a type that has no Arrow form.
  ChunkReceiver(duck::Connection* connection, std::span<duck::LogicalType* const> types);

  /// Without names.
  const ArrowSchemaPtr& schema() const { return schema_; }

  BatchPtr Receive(duck::Chunk* chunk) const;

 private:
  duck::Owned<duck::ArrowOptions, &duck::Calls::destroy_arrow_options> options_;
  ArrowSchemaPtr schema_;
};

/// The Delta type of a column that was received. DuckDB gives each untyped NULL of a result the
/// type INTEGER, so `type_name` is what typeof() said of the column before that, or empty. Throws
/// kInvalidSchema where Delta has no such type.
Type ReceivedType(const arrow::Field& received, const std::string& type_name);

/// Gives column `index` of what was received its ReceivedType.
Reshape ReshapeReceived(const Field& column, int index);

/// Throws kQueryFailed if a query has cast a variant, which to DuckDB is a struct of bytes.
void RefuseCastVariants(const arrow::ArrayData& result);

}  // namespace fluvial::sql
