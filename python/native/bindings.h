#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "fluvial/maintenance.h"
#include "interpreter.h"

// The module mirrors the engine. What users see is the Python package above it: see _native.pyi.

namespace fluvial::python {

void BindSnapshot(nb::module_& module);
void BindTable(nb::module_& module);
void BindCatalog(nb::module_& module);
void BindSql(nb::module_& module);
void BindStreaming(nb::module_& module);

// Neither of these need be UTF-8.
nb::object PathToPython(const std::string& path);
nb::object MessageToPython(const std::string& message);

nb::list ListOf(const std::vector<std::string>& texts, nb::object (*convert)(const std::string&));

/// As dicts.
nb::list ProblemsToPython(const std::vector<Problem>& problems);

}  // namespace fluvial::python
