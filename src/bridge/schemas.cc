#include "bridge/schemas.h"

#include <arrow/c/bridge.h>

#include "api/internals.h"
#include "protocol/field_metadata.h"
#include "protocol/json.h"
#include "protocol/schema_json.h"

namespace fluvial::bridge {

void FieldToArrow(std::string_view field_json, bool large, ArrowSchema* out) {
  AtBoundary([&] {
    Check(arrow::ExportField(*ToArrowFieldWithMetadata(ParseGivenField(field_json), large), out));
  });
}

std::string FieldFromArrow(ArrowSchema* field) {
  return AtBoundary([&] {
    const auto imported = Unwrap(arrow::ImportField(field), ErrorCode::kInvalidSchema,
                                 "cannot read the Arrow schema");
    const Schema alone = Type::Struct({FromArrowFieldWithMetadata(*imported)});
    return ToText(ParseJson(SchemaToJson(alone))["fields"][0]);
  });
}

}  // namespace fluvial::bridge
