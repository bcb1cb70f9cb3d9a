#pragma once

#include <string_view>

#include "fluvial/catalog.h"

// What only the language bindings need of a catalog. It is not installed, and may change.

namespace fluvial::bridge {

/// The table that had this name at a lake version, whatever has become of the name.
FLUVIAL_API Table TableNamedAt(const Catalog& catalog, std::string_view name, LakeVersion version);

}  // namespace fluvial::bridge
