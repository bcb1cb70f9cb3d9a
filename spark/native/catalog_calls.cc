// The names of a Fluvial catalog. Only the driver makes these calls.

#include "api/catalog_internals.h"
#include "calls.h"

namespace fluvial::jni {
namespace {

catalog::Directory& DirectoryIn(const Json& request) {
  return Internals::LakeOf(*Kept<Catalog>(request, "catalog"))->directory();
}

Json OpenCatalog(const Json& request) {
  return Keep<Catalog>(
      request.at("uri").get<std::string>(),
      TableOptions{.storage_options = request.at("storageOptions").get<StorageOptions>()});
}

/// Nothing if the name is free, and no "location" for a view.
Json FindName(const Json& request) {
  const auto entry = DirectoryIn(request).Find(
      catalog::Name::Parse(request.at("name").get<std::string>()), std::nullopt);
  if (!entry) return {};
  return entry->table ? Json{{"location", entry->table->location}} : Json::object();
}

Json ListSchemas(const Json& request) {
  return DirectoryIn(request).Read(catalog::Report::kSchemas, std::nullopt);
}

Json OpenNamedTable(const Json& request) {
  const Table table = CatalogIn(request).Target(request.at("name").get<std::string>(),
                                                OptionalMember<std::string>(request, "folder"));
  return {{"location", table.location()}, {"handle", Keep<Table>(table)}};
}

const Calls kCatalogCalls{{"catalog.open", OpenCatalog},
                          {"catalog.find", FindName},
                          {"catalog.schemas", ListSchemas},
                          {"catalog.table", OpenNamedTable}};

}  // namespace

Catalog CatalogIn(const Json& request) {
  const TableOptions options{ResourcesOf(request),
                             request.at("storageOptions").get<StorageOptions>()};
  return Internals::MakeCatalog(
      Internals::LakeOf(*Kept<Catalog>(request, "catalog"))->With(options));
}

}  // namespace fluvial::jni
