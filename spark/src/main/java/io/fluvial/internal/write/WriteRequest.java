package io.fluvial.internal.write;

import java.util.List;
import java.util.Map;

/**
 * What the engine plans a write from.
 *
 * @param rows null for a creation without any
 * @param change null for a creation
 * @param creation null for a change
 * @param epoch for the history, if this is the epoch of a streaming query; else null
 */
record WriteRequest(Rows rows, Change change, NewTable creation, Map<String, String> epoch) {
  WriteRequest(Rows rows, Change change, NewTable creation) {
    this(rows, change, creation, null);
  }

  enum Mode { APPEND, OVERWRITE, OVERWRITE_PARTITIONS, ERROR_IF_EXISTS, IGNORE }

  enum SchemaMode { ENFORCE, MERGE, OVERWRITE }

  /**
   * The rows, and how to store them. The last three may be null.
   *
   * @param aligned whether Spark has filled the columns that the query lacks with nulls
   * @param changesData false if they are said to be the very rows that they replace
   */
  record Rows(
      String schemaJson, boolean aligned, boolean changesData, String compression,
      String defaultCompression, Long maxFileRows) {}

  /** @param replaceWhere may be null */
  record Change(Mode mode, SchemaMode schemaMode, ReplaceWhere replaceWhere, Shape shape) {}

  /** For a table that the write makes. One that exists must agree with a list that is not empty. */
  record Shape(List<String> partitionBy, List<String> clusterBy, Map<String, String> properties) {
    static final Shape OF_TABLE = new Shape(List.of(), List.of(), Map.of());
  }
}
