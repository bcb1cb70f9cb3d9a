#include "sql/query/variant_functions.h"

#include <array>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "formats/read/variant_from_json.h"
#include "formats/write/variant_json.h"
#include "protocol/arrow_types.h"
#include "sql/query/exchange.h"

namespace fluvial::sql {
namespace {

formats::EncodedVariant VariantOfJson(std::string_view text) {
  try {
    formats::JsonCursor json(text);
    formats::EncodedVariant variant = formats::ReadVariant(json);
    if (!json.AtEnd()) json.FailExpecting("the end");
    return variant;
  } catch (const Error& error) {
    Fail(ErrorCode::kInvalidValue, "parse_json cannot read {}: {}", Quoted(text), error.what());
  }
}

ArrayPtr VariantsToJson(const ArrayPtr& values) {
  const auto& variants = static_cast<const arrow::StructArray&>(*values);
  const auto& metadata = static_cast<const arrow::BinaryArray&>(*variants.field(0));
  const auto& encoded = static_cast<const arrow::BinaryArray&>(*variants.field(1));
  arrow::StringBuilder texts;
  for (std::int64_t row = 0; row < variants.length(); ++row) {
    std::string text;
    if (variants.IsValid(row))
      formats::AppendVariantAsJson(metadata.GetView(row), encoded.GetView(row), text);
    Check(variants.IsValid(row) ? texts.Append(text) : texts.AppendNull());
  }
  return Unwrap(texts.Finish());
}

/// A function of one column.
struct ArrowFunction {
  ArrayPtr (*compute)(const ArrayPtr&);
  ChunkReceiver arguments;
  ColumnSender results;
};

void RunArrowFunction(duck::FunctionInfo* info, duck::Chunk* input, duck::Vector* out) {
  const auto& function =
      *static_cast<const ArrowFunction*>(duck::Api().scalar_function_get_extra_info(info));
  try {
    const BatchPtr arguments = function.arguments.Receive(input);
    if (arguments->num_rows() > 0)
      function.results.Send(function.compute(arguments->column(0)), out);
  } catch (const std::exception& error) {
    duck::Api().scalar_function_set_error(info, error.what());
  }
}

void InstallFunction(duck::Connection* connection, const char* name, TypeKind from, TypeKind to,
                     ArrayPtr (*compute)(const ArrayPtr&)) {
  const duck::Calls& api = duck::Api();
  const ColumnSender parameter(connection, {from});
  auto state = std::make_unique<ArrowFunction>(
      compute, ChunkReceiver(connection, std::array{parameter.logical_type()}),
      ColumnSender(connection, {to}));
  const duck::Owned<duck::ScalarFunction, &duck::Calls::destroy_scalar_function> function(
      api.create_scalar_function());
  api.scalar_function_set_name(function.get(), name);
  api.scalar_function_add_parameter(function.get(), parameter.logical_type());
  api.scalar_function_set_return_type(function.get(), state->results.logical_type());
  api.scalar_function_set_extra_info(function.get(), state.release(), duck::Delete<ArrowFunction>);
  api.scalar_function_set_function(function.get(), RunArrowFunction);
  duck::Require(api.register_scalar_function(connection, function.get()),
                "define a function of variants");
}

}  // namespace

ArrayPtr ParseJsonToVariants(const ArrayPtr& texts) {
  arrow::BinaryBuilder metadata;
  arrow::BinaryBuilder values;
  for (const auto text : static_cast<const arrow::StringArray&>(*texts)) {
    const formats::EncodedVariant variant = text ? VariantOfJson(*text) : formats::EncodedVariant();
    Check(metadata.Append(variant.metadata));
    Check(values.Append(variant.value));
  }
  return StructLike(*texts, ToArrowType({TypeKind::kVariant}),
                    {Unwrap(metadata.Finish()), Unwrap(values.Finish())});
}

void InstallVariantFunctions(duck::Connection* connection) {
  InstallFunction(connection, "parse_json", TypeKind::kString, TypeKind::kVariant,
                  ParseJsonToVariants);
  InstallFunction(connection, "variant_to_json", TypeKind::kVariant, TypeKind::kString,
                  VariantsToJson);
}

}  // namespace fluvial::sql
