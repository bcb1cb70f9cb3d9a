#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bridge/log_access.h"
#include "fluvial/table.h"
#include "interpreter.h"

namespace fluvial::python {

/// The engine's options of this type, from a dict with the names of their fields. None leaves the
/// default, an enum is its number, and times are milliseconds. Work that they control can be
/// interrupted. Raises TypeError for a value of another type.
template <typename Options>
Options OptionsFrom(nb::handle fields);

/// `kind` is the name of the struct, as in "DropColumns".
Alteration AlterationFrom(const std::string& kind, nb::handle fields);

}  // namespace fluvial::python
