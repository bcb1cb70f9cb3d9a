#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "fluvial/stream.h"

// The part of DuckDB's C API that we call, which is a stable ABI. The library is large, so it is
// loaded when the first query needs it.

namespace fluvial::sql::duck {

using Index = std::uint64_t;

/// The most rows that a chunk holds.
inline constexpr std::int64_t kChunkRows = 2048;

enum class State : int { kSuccess = 0 };
enum class TypeId : int { kBigint = 5, kVarchar = 17 };
enum class StatementType : int { kSelect = 1 };

// Opaque.
struct ArrowOptions;
struct BindInfo;
struct Chunk;
struct Config;
struct Connection;
struct ConvertedSchema;
struct Database;
struct ErrorData;
struct Extracted;
struct FunctionInfo;
struct InitInfo;
struct LogicalType;
struct Pending;
struct Prepared;
struct ScalarFunction;
struct TableFunction;
struct Value;
struct Vector;

struct Result {
  std::array<void*, 6> opaque{};
};

/// Throws kQueryFailed if the library cannot be loaded, or lacks the symbol.
void* FindSymbol(const char* name);

template <typename Signature>
class Call;

template <typename Return, typename... Parameters>
class Call<Return(Parameters...)> {
 public:
  explicit Call(const char* name)
      : function_(reinterpret_cast<Return (*)(Parameters...)>(FindSymbol(name))) {}

  Return operator()(Parameters... arguments) const { return function_(arguments...); }

 private:
  Return (*function_)(Parameters...);
};

using Deleter = void (*)(void*);

#define FLUVIAL_DUCKDB_CALL(name, ...) \
  Call<__VA_ARGS__> name { "duckdb_" #name }

struct Calls {
  FLUVIAL_DUCKDB_CALL(free, void(void*));
  FLUVIAL_DUCKDB_CALL(create_config, State(Config**));
  FLUVIAL_DUCKDB_CALL(set_config, State(Config*, const char*, const char*));
  FLUVIAL_DUCKDB_CALL(destroy_config, void(Config**));
  FLUVIAL_DUCKDB_CALL(open_ext, State(const char*, Database**, Config*, char**));
  FLUVIAL_DUCKDB_CALL(close, void(Database**));
  FLUVIAL_DUCKDB_CALL(connect, State(Database*, Connection**));
  FLUVIAL_DUCKDB_CALL(interrupt, void(Connection*));
  FLUVIAL_DUCKDB_CALL(disconnect, void(Connection**));

  FLUVIAL_DUCKDB_CALL(extract_statements, Index(Connection*, const char*, Extracted**));
  FLUVIAL_DUCKDB_CALL(extract_statements_error, const char*(Extracted*));
  FLUVIAL_DUCKDB_CALL(destroy_extracted, void(Extracted**));
  FLUVIAL_DUCKDB_CALL(prepare_extracted_statement,
                      State(Connection*, Extracted*, Index, Prepared**));
  FLUVIAL_DUCKDB_CALL(prepare_error, const char*(Prepared*));
  FLUVIAL_DUCKDB_CALL(prepared_statement_type, StatementType(Prepared*));
  FLUVIAL_DUCKDB_CALL(prepared_statement_column_count, Index(Prepared*));
  FLUVIAL_DUCKDB_CALL(prepared_statement_column_name, char*(Prepared*, Index));
  FLUVIAL_DUCKDB_CALL(prepared_statement_column_logical_type, LogicalType*(Prepared*, Index));
  FLUVIAL_DUCKDB_CALL(nparams, Index(Prepared*));
  FLUVIAL_DUCKDB_CALL(destroy_prepare, void(Prepared**));
  FLUVIAL_DUCKDB_CALL(pending_prepared_streaming, State(Prepared*, Pending**));
  FLUVIAL_DUCKDB_CALL(pending_error, const char*(Pending*));
  FLUVIAL_DUCKDB_CALL(execute_pending, State(Pending*, Result*));
  FLUVIAL_DUCKDB_CALL(destroy_pending, void(Pending**));
  FLUVIAL_DUCKDB_CALL(fetch_chunk, Chunk*(Result));
  FLUVIAL_DUCKDB_CALL(result_error, const char*(Result*));
  FLUVIAL_DUCKDB_CALL(destroy_result, void(Result*));

  FLUVIAL_DUCKDB_CALL(create_logical_type, LogicalType*(TypeId));
  FLUVIAL_DUCKDB_CALL(destroy_logical_type, void(LogicalType**));
  FLUVIAL_DUCKDB_CALL(get_int64, std::int64_t(Value*));
  FLUVIAL_DUCKDB_CALL(destroy_value, void(Value**));
  FLUVIAL_DUCKDB_CALL(data_chunk_get_vector, Vector*(Chunk*, Index));
  FLUVIAL_DUCKDB_CALL(data_chunk_set_size, void(Chunk*, Index));
  FLUVIAL_DUCKDB_CALL(destroy_data_chunk, void(Chunk**));
  FLUVIAL_DUCKDB_CALL(vector_get_column_type, LogicalType*(Vector*));
  FLUVIAL_DUCKDB_CALL(vector_reference_vector, void(Vector*, Vector*));

  FLUVIAL_DUCKDB_CALL(connection_get_arrow_options, void(Connection*, ArrowOptions**));
  FLUVIAL_DUCKDB_CALL(destroy_arrow_options, void(ArrowOptions**));
  FLUVIAL_DUCKDB_CALL(to_arrow_schema,
                      ErrorData*(ArrowOptions*, LogicalType**, const char**, Index, ArrowSchema*));
  FLUVIAL_DUCKDB_CALL(data_chunk_to_arrow, ErrorData*(ArrowOptions*, Chunk*, ArrowArray*));
  FLUVIAL_DUCKDB_CALL(schema_from_arrow, ErrorData*(Connection*, ArrowSchema*, ConvertedSchema**));
  FLUVIAL_DUCKDB_CALL(data_chunk_from_arrow,
                      ErrorData*(Connection*, ArrowArray*, ConvertedSchema*, Chunk**));
  FLUVIAL_DUCKDB_CALL(destroy_arrow_converted_schema, void(ConvertedSchema**));
  FLUVIAL_DUCKDB_CALL(error_data_message, const char*(ErrorData*));
  FLUVIAL_DUCKDB_CALL(destroy_error_data, void(ErrorData**));

  FLUVIAL_DUCKDB_CALL(create_table_function, TableFunction*());
  FLUVIAL_DUCKDB_CALL(table_function_set_name, void(TableFunction*, const char*));
  FLUVIAL_DUCKDB_CALL(table_function_add_parameter, void(TableFunction*, LogicalType*));
  FLUVIAL_DUCKDB_CALL(table_function_set_extra_info, void(TableFunction*, void*, Deleter));
  FLUVIAL_DUCKDB_CALL(table_function_set_bind, void(TableFunction*, void (*)(BindInfo*)));
  FLUVIAL_DUCKDB_CALL(table_function_set_init, void(TableFunction*, void (*)(InitInfo*)));
  FLUVIAL_DUCKDB_CALL(table_function_set_function,
                      void(TableFunction*, void (*)(FunctionInfo*, Chunk*)));
  FLUVIAL_DUCKDB_CALL(table_function_supports_projection_pushdown, void(TableFunction*, bool));
  FLUVIAL_DUCKDB_CALL(register_table_function, State(Connection*, TableFunction*));
  FLUVIAL_DUCKDB_CALL(destroy_table_function, void(TableFunction**));
  FLUVIAL_DUCKDB_CALL(bind_get_extra_info, void*(BindInfo*));
  FLUVIAL_DUCKDB_CALL(bind_get_parameter, Value*(BindInfo*, Index));
  FLUVIAL_DUCKDB_CALL(bind_add_result_column, void(BindInfo*, const char*, LogicalType*));
  FLUVIAL_DUCKDB_CALL(bind_set_cardinality, void(BindInfo*, Index, bool));
  FLUVIAL_DUCKDB_CALL(bind_set_bind_data, void(BindInfo*, void*, Deleter));
  FLUVIAL_DUCKDB_CALL(bind_set_error, void(BindInfo*, const char*));
  FLUVIAL_DUCKDB_CALL(init_get_bind_data, void*(InitInfo*));
  FLUVIAL_DUCKDB_CALL(init_get_column_count, Index(InitInfo*));
  FLUVIAL_DUCKDB_CALL(init_get_column_index, Index(InitInfo*, Index));
  FLUVIAL_DUCKDB_CALL(init_set_init_data, void(InitInfo*, void*, Deleter));
  FLUVIAL_DUCKDB_CALL(init_set_max_threads, void(InitInfo*, Index));
  FLUVIAL_DUCKDB_CALL(init_set_error, void(InitInfo*, const char*));
  FLUVIAL_DUCKDB_CALL(function_get_bind_data, void*(FunctionInfo*));
  FLUVIAL_DUCKDB_CALL(function_get_init_data, void*(FunctionInfo*));
  FLUVIAL_DUCKDB_CALL(function_set_error, void(FunctionInfo*, const char*));

  FLUVIAL_DUCKDB_CALL(create_scalar_function, ScalarFunction*());
  FLUVIAL_DUCKDB_CALL(scalar_function_set_name, void(ScalarFunction*, const char*));
  FLUVIAL_DUCKDB_CALL(scalar_function_add_parameter, void(ScalarFunction*, LogicalType*));
  FLUVIAL_DUCKDB_CALL(scalar_function_set_return_type, void(ScalarFunction*, LogicalType*));
  FLUVIAL_DUCKDB_CALL(scalar_function_set_extra_info, void(ScalarFunction*, void*, Deleter));
  FLUVIAL_DUCKDB_CALL(scalar_function_set_function,
                      void(ScalarFunction*, void (*)(FunctionInfo*, Chunk*, Vector*)));
  FLUVIAL_DUCKDB_CALL(register_scalar_function, State(Connection*, ScalarFunction*));
  FLUVIAL_DUCKDB_CALL(destroy_scalar_function, void(ScalarFunction**));
  FLUVIAL_DUCKDB_CALL(scalar_function_get_extra_info, void*(FunctionInfo*));
  FLUVIAL_DUCKDB_CALL(scalar_function_set_error, void(FunctionInfo*, const char*));
};

#undef FLUVIAL_DUCKDB_CALL

/// Loads the library the first time. Throws kQueryFailed.
const Calls& Api();

/// Owns a handle, which `kDestroy` destroys.
template <typename Handle, auto kDestroy>
class Owned {
 public:
  explicit Owned(Handle* handle = nullptr) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != nullptr) (Api().*kDestroy)(&handle_);
  }

  Handle* get() const { return handle_; }
  /// For a call that makes the handle.
  Handle** out() { return &handle_; }

 private:
  Handle* handle_;
};

using OwnedChunk = Owned<Chunk, &Calls::destroy_data_chunk>;
using OwnedConnection = Owned<Connection, &Calls::disconnect>;
using OwnedPrepared = Owned<Prepared, &Calls::destroy_prepare>;
using OwnedType = Owned<LogicalType, &Calls::destroy_logical_type>;

/// For what we hand to DuckDB together with a Deleter.
template <typename Object>
void Delete(void* object) {
  delete static_cast<Object*>(object);
}

/// Throws kQueryFailed unless `error` is null, and destroys it.
void Require(ErrorData* error);

/// For calls that give no reason.
void Require(State state, const char* action);

}  // namespace fluvial::sql::duck
