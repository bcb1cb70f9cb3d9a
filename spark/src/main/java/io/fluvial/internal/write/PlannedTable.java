package io.fluvial.internal.write;

import java.util.List;
import java.util.Map;
import org.apache.spark.sql.types.StructType;

/** A table as a write would leave it. */
record PlannedTable(
    StructType storedSchema, List<String> partitionColumns, Map<String, String> properties) {}
