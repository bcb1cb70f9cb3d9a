package io.fluvial.spark;

import io.fluvial.internal.catalog.LakeTables;

/**
 * For {@code spark.sql.catalog.NAME}, with any name but spark_catalog. It serves the schemas and
 * tables of the Fluvial catalog at {@code spark.sql.catalog.NAME.uri}, or else FLUVIAL_CATALOG.
 * A server's token is {@code spark.sql.catalog.NAME.token}, or else FLUVIAL_TOKEN.
 */
public final class LakeCatalog extends LakeTables {
  public LakeCatalog() {}
}
