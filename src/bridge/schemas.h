#pragma once

#include <string>
#include <string_view>

#include "fluvial/stream.h"

// Delta's JSON for a field, to and from Arrow, for the language bindings. A schema travels as a
// field whose type is a struct. It is not installed, and may change.

namespace fluvial::bridge {

/// With the fields' metadata. `large` chooses the types with 64-bit offsets.
FLUVIAL_API void FieldToArrow(std::string_view field_json, bool large, ArrowSchema* out);

/// With the fields' metadata, as WriteOptions::keep_field_metadata keeps it. Releases `field`.
FLUVIAL_API std::string FieldFromArrow(ArrowSchema* field);

}  // namespace fluvial::bridge
