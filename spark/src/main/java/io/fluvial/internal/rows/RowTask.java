package io.fluvial.internal.rows;

import io.fluvial.internal.arrow.RowBatcher;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.Resources;
import io.fluvial.internal.table.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.ProjectingInternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The engine's RowTask, on an executor. Closing it before {@link #finish} deletes its files. */
final class RowTask implements AutoCloseable {
  /** What the tasks of both jobs are told. {@code text} is the engine's. */
  record Plan(
      TableLocation location, Resources resources, String text, StructType schema,
      List<Clause> clauses) implements Serializable {}

  private final RowBatcher[] batchers;
  private final Handle handle;

  RowTask(Plan plan, int index, int count) {
    batchers = plan.clauses.stream()
                   .map(clause -> new RowBatcher(schemaOf(clause, plan.schema)))
                   .toArray(RowBatcher[] ::new);
    handle = new Handle(Engine.call(
        "rowTask.begin", "location", plan.location, "resources", plan.resources, "plan", plan.text,
        "index", index, "count", count));
  }

  /** A task of the first job, on rows of {@link Branch#select}. */
  static String write(Plan plan, TaskContext context, scala.collection.Iterator<InternalRow> rows) {
    ProjectingInternalRow[] views = plan.clauses.stream()
                                        .map(clause -> viewFor(clause, plan.schema))
                                        .toArray(ProjectingInternalRow[] ::new);
    try (RowTask task = new RowTask(plan, context.partitionId(), context.numPartitions())) {
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        int clause = row.getInt(Branch.CLAUSE);
        views[clause].project(row);
        task.add(clause, views[clause]);
      }
      return task.finish();
    }
  }

  /** A task of the second job. */
  static String changeFiles(Plan plan, String work) {
    return Engine
        .call(
            "rowTask.changeFiles", "location", plan.location, "resources", plan.resources, "plan",
            plan.text, "work", work)
        .asText();
  }

  /** The row has the clause's given columns, and then those of {@link #placeColumns}. */
  void add(int clause, InternalRow row) {
    if (batchers[clause].add(row)) {
      flush(clause);
    }
  }

  /** Leaves the files to the driver, and gives the text that tells it of them. */
  String finish() {
    for (int clause = 0; clause < batchers.length; clause++) {
      if (!batchers[clause].isEmpty()) {
        flush(clause);
      }
    }
    String output = Engine.call("rowTask.finish", "task", handle).asText();
    TaskContext.get().killTaskIfInterrupted();
    Engine.call("rowTask.handOver", "task", handle);
    return output;
  }

  @Override
  public void close() {
    handle.close();
    Arrays.stream(batchers).forEach(RowBatcher::close);
  }

  private void flush(int clause) {
    Engine.call("rowTask.add", "task", handle, "clause", clause, "layout", batchers[clause].take());
  }

  /** The columns of {@link Branch#select} that tell which target row it is. */
  private static List<Integer> placeColumns(Clause clause) {
    return switch (clause.action()) {
      case INSERT -> List.of();
      case UPDATE -> List.of(Branch.FILE_NUMBER, Branch.POSITION, Branch.ROW_ID);
      default -> List.of(Branch.FILE_NUMBER, Branch.POSITION);
    };
  }

  private static StructType schemaOf(Clause clause, StructType table) {
    StructType schema =
        new StructType(clause.given().stream().map(table::apply).toArray(StructField[] ::new));
    for (int column : placeColumns(clause)) {
      schema = schema.add("(place " + column + ")", DataTypes.LongType);
    }
    return schema.asNullable();
  }

  private static ProjectingInternalRow viewFor(Clause clause, StructType table) {
    List<Object> columns = new ArrayList<>();
    clause.given().forEach(column -> columns.add(Branch.FIRST_VALUE + column));
    columns.addAll(placeColumns(clause));
    return new ProjectingInternalRow(schemaOf(clause, table), Scala.seq(columns).toIndexedSeq());
  }
}
