package io.fluvial.internal.write;

import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Schemas;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.analysis.EliminateSubqueryAliases;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.plans.logical.AppendData;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OverwriteByExpression;
import org.apache.spark.sql.catalyst.plans.logical.OverwritePartitionsDynamic;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Chooses the columns that Spark aligns a write's query with. They are nullable, so that NOT NULL
 * is the engine's to report, and with mergeSchema they are those that the table is about to have.
 *
 * @param isBeforeResolution whether Spark has yet to look up the target
 */
record TargetColumns(SparkSession spark, boolean isBeforeResolution) {
  LogicalPlan apply(LogicalPlan node) {
    if (node instanceof InsertIntoStatement insert
        && insert.table() instanceof DataSourceV2Relation target) {
      DataSourceV2Relation chosen = chosen(
          target, insert.query(), insert.byName(),
          table -> InsertCasts.destinations(insert, table), Map.of());
      return chosen == target
          ? node
          : insert.copy(
                chosen, insert.partitionSpec(), insert.userSpecifiedCols(), insert.query(),
                insert.overwrite(), insert.ifPartitionNotExists(), insert.byName());
    }
    Map<String, String> options = optionsOfPlainWrite(node);
    if (options != null && isBeforeResolution && !node.resolved()) {
      V2WriteCommand write = (V2WriteCommand) node;
      if (lookedUp(spark, (LogicalPlan) write.table()) instanceof DataSourceV2Relation target) {
        DataSourceV2Relation chosen = chosen(
            target, write.query(), write.isByName(), table -> List.of(table.fieldNames()), options);
        return chosen == target ? node : (LogicalPlan) write.withNewTable(chosen);
      }
    }
    return node;
  }

  /** Null for any other node, such as the write of an UPDATE. */
  static Map<String, String> optionsOfPlainWrite(LogicalPlan node) {
    if (node instanceof AppendData write) {
      return CollectionConverters.asJava(write.writeOptions());
    }
    if (node instanceof OverwriteByExpression write) {
      return CollectionConverters.asJava(write.writeOptions());
    }
    return node instanceof OverwritePartitionsDynamic write
        ? CollectionConverters.asJava(write.writeOptions())
        : null;
  }

  static LogicalPlan lookedUp(SparkSession spark, LogicalPlan target) {
    if (!(target instanceof UnresolvedRelation)) {
      return target;
    }
    LogicalPlan found = spark.sessionState().analyzer().ResolveRelations().apply(target);
    return EliminateSubqueryAliases.apply(found);
  }

  /** The target itself if it needs no change. {@code destinations} count by position. */
  private DataSourceV2Relation chosen(
      DataSourceV2Relation target, LogicalPlan query, boolean isByName,
      Function<StructType, List<String>> destinations, Map<String, String> given) {
    if (!(target.table() instanceof FluvialTable table)) {
      return target;
    }
    Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    options.putAll(target.options());
    options.putAll(given);
    StructType columns = target.schema();
    if (new WriterOptions(spark, new CaseInsensitiveStringMap(options)).mergesSchema()) {
      // The query of writeTo is unresolved, and will be aligned in the round that resolves it.
      LogicalPlan known = isBeforeResolution && !query.resolved()
          ? spark.sessionState().analyzer().execute(query)
          : query;
      if (known.resolved()) {
        StructType rows = isByName
            ? known.schema()
            : byPosition(
                  table, known.schema(), destinations.apply(table.snapshot().storedSchema()));
        columns = rows.isEmpty() ? columns : merged(table, rows);
      }
    }
    columns = columns.asNullable();
    return columns.equals(target.schema())
        ? target
        : target.copy(
              table, DataTypeUtils.toAttributes(columns), target.catalog(), target.identifier(),
              target.options(), target.timeTravelSpec());
  }

  /** Those of a query's columns that can change the table's, under the names that they go to. */
  private static StructType byPosition(FluvialTable table, StructType rows, List<String> names) {
    List<String> known = List.of(table.snapshot().storedSchema().fieldNames());
    StructType changing = new StructType();
    for (int index = 0; index < rows.size(); index++) {
      StructField field = rows.apply(index);
      if (index >= names.size()) {
        changing = changing.add(field);
      } else if (
          mayWiden(field.dataType())
          && known.stream().anyMatch(names.get(index)::equalsIgnoreCase)) {
        changing = changing.add(names.get(index), field.dataType());
      }
    }
    return changing;
  }

  private static boolean mayWiden(DataType type) {
    return type instanceof NumericType || type instanceof TimestampNTZType;
  }

  private static StructType merged(FluvialTable table, StructType rows) {
    String json = Engine
                      .call(
                          "write.mergedSchema", "table", table.log().handle(), "base",
                          table.snapshot().handle(), "rows", IncomingSchema.of(rows, true).json())
                      .asText();
    return Schemas.withoutDeltaMetadata(Schemas.parse(json));
  }
}
