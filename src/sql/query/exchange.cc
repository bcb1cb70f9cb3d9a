#include "sql/query/exchange.h"

#include <deque>

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "expr/lexer.h"
#include "protocol/arrow_types.h"
#include "sql/parse/script.h"

namespace fluvial::sql {
namespace {

constexpr const char* kVariantMetadata = "variant_metadata_bytes";
constexpr const char* kVariantValue = "variant_value_bytes";

Type SentType(Type type) {
  if (type.kind == TypeKind::kVariant)
    return Type::Struct(
        {{kVariantMetadata, {TypeKind::kBinary}}, {kVariantValue, {TypeKind::kBinary}}});
  for (Field& child : type.children) child.type = SentType(std::move(child.type));
  return type;
}

bool IsSentVariant(const Type& type) {
  return type.kind == TypeKind::kStruct && type.children.size() == 2 &&
         type.children[0].name == kVariantMetadata && type.children[1].name == kVariantValue &&
         type.children[0].type.kind == TypeKind::kBinary &&
         type.children[1].type.kind == TypeKind::kBinary;
}

/// For each INTEGER or "NULL" in the name of a type, whether it is the latter.
std::deque<bool> UntypedAmongIntegers(const std::string& type_name) {
  std::deque<bool> untyped;
  if (!type_name.contains("\"NULL\"")) return untyped;
  const std::string query = Lexable("SELECT " + type_name);
  for (expr::TokenStream tokens(query, expr::Dialect::kUser);
       tokens.Peek().kind != expr::TokenKind::kEnd;) {
    const expr::Token& token = tokens.Next();
    if (tokens.Peek().is_name()) continue;  // It was the name of a field.
    if (token.Is("INTEGER")) untyped.push_back(false);
    if (token.kind == expr::TokenKind::kDoubleQuotedName && token.text == "NULL")
      untyped.push_back(true);
  }
  return untyped;
}

void RestoreType(Type& type, const arrow::DataType& received, std::deque<bool>& untyped) {
  if (IsSentVariant(type)) type = {TypeKind::kVariant};
  if (received.id() == arrow::Type::INT32 && !untyped.empty()) {
    if (untyped.front()) type = {TypeKind::kVoid};
    untyped.pop_front();
  }
  const arrow::DataType& holder =
      type.kind == TypeKind::kMap ? *received.field(0)->type() : received;
  for (int i = 0; i < std::ssize(type.children); ++i) {
    Field& child = type.children[i];
    if (child.name.empty()) child.name = std::format("col{}", i + 1);  // Of a row such as (1, 2).
    RestoreType(child.type, *holder.field(i)->type(), untyped);
  }
}

}  // namespace

void RefuseCastVariants(const arrow::ArrayData& result) {
  for (const auto& child : result.child_data) RefuseCastVariants(*child);
  if (result.buffers.size() < 3 || !result.buffers[2] ||
      !std::string_view(*result.buffers[2]).contains(kVariantMetadata))
    return;
  Fail(
      ErrorCode::kQueryFailed,
      "a query cannot cast a variant. Leave it as it is, or take its text with variant_to_json().");
}

ColumnSender::ColumnSender(duck::Connection* connection, const Type& type)
    : connection_(connection) {
  ArrowSchema exported;
  Check(arrow::ExportSchema(*ToArrowSchema(Type::Struct({{"values", SentType(type)}})), &exported));
  duck::ErrorData* error = duck::Api().schema_from_arrow(connection, &exported, schema_.out());
  if (exported.release != nullptr) exported.release(&exported);
  duck::Require(error);
  const duck::OwnedChunk sample = ToChunk(Unwrap(arrow::MakeArrayOfNull(ToArrowType(type), 1)));
  logical_type_ = duck::OwnedType(
      duck::Api().vector_get_column_type(duck::Api().data_chunk_get_vector(sample.get(), 0)));
}

// Each column is a chunk of its own, since only the first vector of a chunk keeps its buffers
// alive.
duck::OwnedChunk ColumnSender::ToChunk(const ArrayPtr& values) const {
  // DuckDB's reading of offsets inside nested arrays is not to be relied on, so they get none.
  const ArrayPtr compact = values->num_fields() > 0 ? JoinArrays({values}) : values;
  const auto batch = arrow::RecordBatch::Make(arrow::schema({arrow::field("", values->type())}),
                                              values->length(), {compact});
  ArrowArray exported;
  Check(arrow::ExportRecordBatch(*batch, &exported));
  duck::OwnedChunk chunk;
  duck::ErrorData* error =
      duck::Api().data_chunk_from_arrow(connection_, &exported, schema_.get(), chunk.out());
  if (exported.release != nullptr) exported.release(&exported);
  duck::Require(error);
  return chunk;
}

void ColumnSender::Send(const ArrayPtr& values, duck::Vector* out) const {
  duck::Api().vector_reference_vector(out,
                                      duck::Api().data_chunk_get_vector(ToChunk(values).get(), 0));
}

ChunkReceiver::ChunkReceiver(duck::Connection* connection,
                             std::span<duck::LogicalType* const> types) {
  duck::Api().connection_get_arrow_options(connection, options_.out());
  std::vector<duck::LogicalType*> handles(types.begin(), types.end());
  std::vector<const char*> names(types.size(), "");
  ArrowSchema exported;
  duck::Require(duck::Api().to_arrow_schema(options_.get(), handles.data(), names.data(),
                                            types.size(), &exported));
  schema_ = Unwrap(arrow::ImportSchema(&exported), ErrorCode::kQueryFailed,
                   "cannot take a column from DuckDB");
}

BatchPtr ChunkReceiver::Receive(duck::Chunk* chunk) const {
  ArrowArray exported;
  duck::Require(duck::Api().data_chunk_to_arrow(options_.get(), chunk, &exported));
  return Unwrap(arrow::ImportRecordBatch(&exported, schema_));
}

Type ReceivedType(const arrow::Field& received, const std::string& type_name) {
  Type type = FromArrowField(received).type;
  std::deque<bool> untyped = UntypedAmongIntegers(type_name);
  RestoreType(type, *received.type(), untyped);
  return type;
}

Reshape ReshapeReceived(const Field& column, int index) {
  Reshape reshape{ToArrowType(column.type), index, column.name};
  if (column.type.kind == TypeKind::kVariant)
    reshape.children = {{arrow::binary(), 0, column.name}, {arrow::binary(), 1, column.name}};
  for (int i = 0; i < std::ssize(column.type.children); ++i) {
    reshape.children.push_back(ReshapeReceived({column.name, column.type.children[i].type}, i));
  }
  return reshape;
}

}  // namespace fluvial::sql
