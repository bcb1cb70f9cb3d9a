#include "bridge/lake_access.h"

#include "api/catalog_internals.h"

namespace fluvial::bridge {

Table TableNamedAt(const Catalog& catalog, std::string_view name, LakeVersion version) {
  return AtBoundary([&] {
    return TableOfEntry(
        catalog, Internals::LakeOf(catalog)->RequireTable(catalog::Name::Parse(name), version));
  });
}

}  // namespace fluvial::bridge
