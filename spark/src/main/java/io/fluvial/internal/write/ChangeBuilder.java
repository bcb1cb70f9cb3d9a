package io.fluvial.internal.write;

import io.fluvial.internal.table.Snapshot;
import io.fluvial.internal.write.WriteRequest.Mode;
import io.fluvial.internal.write.WriteRequest.SchemaMode;
import io.fluvial.internal.write.WriteRequest.Shape;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.write.SupportsDynamicOverwrite;
import org.apache.spark.sql.connector.write.SupportsOverwriteV2;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;

/** Takes from Spark what a write to a table that exists is to replace. */
final class ChangeBuilder implements SupportsOverwriteV2, SupportsDynamicOverwrite {
  private final Destination destination;
  private final WriterOptions options;
  private final StructType rows;
  private Mode mode = Mode.APPEND;
  private ReplaceWhere replaceWhere;

  /** The rows are aligned with the table, which is the destination's base. */
  ChangeBuilder(Destination destination, WriterOptions options, StructType rows) {
    this.destination = destination;
    this.options = options;
    this.rows = rows;
  }

  @Override
  public WriteBuilder truncate() {
    return overwrite(Mode.OVERWRITE);
  }

  @Override
  public WriteBuilder overwriteDynamicPartitions() {
    // Only a condition may narrow what the statement itself asks for.
    return options.replaceWhere().isPresent() ? overwrite(Mode.OVERWRITE_PARTITIONS)
                                              : with(Mode.OVERWRITE_PARTITIONS, null);
  }

  @Override
  public WriteBuilder overwrite(Predicate[] predicates) {
    ReplaceWhere.refuseSecondChoice(options);
    return with(Mode.OVERWRITE, ReplaceWhere.of(predicates, table().schema()));
  }

  @Override
  public Write build() {
    SchemaMode schemaMode = options.mergesSchema() ? SchemaMode.MERGE : SchemaMode.ENFORCE;
    WriteRequest request = new WriteRequest(
        options.rows(rows, true),
        new WriteRequest.Change(mode, schemaMode, replaceWhere, Shape.OF_TABLE), null);
    return FluvialWrite.checked(destination, request, options, rows);
  }

  private WriteBuilder overwrite(Mode asked) {
    return with(
        options.overwriteMode(asked),
        options.replaceWhere()
            .map(text -> ReplaceWhere.of(options.spark(), text, table().schema(), rows))
            .orElse(null));
  }

  private WriteBuilder with(Mode chosen, ReplaceWhere condition) {
    mode = chosen;
    replaceWhere = condition;
    return this;
  }

  private Snapshot table() {
    return destination.base();
  }
}
