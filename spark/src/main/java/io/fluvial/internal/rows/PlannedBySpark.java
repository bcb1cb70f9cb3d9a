package io.fluvial.internal.rows;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Scans;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.QueryScope;
import io.fluvial.internal.table.Schemas;
import io.fluvial.internal.table.Snapshot;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.DeltaBatchWrite;
import org.apache.spark.sql.connector.write.DeltaWrite;
import org.apache.spark.sql.connector.write.DeltaWriteBuilder;
import org.apache.spark.sql.connector.write.DeltaWriter;
import org.apache.spark.sql.connector.write.DeltaWriterFactory;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.RowLevelOperation;
import org.apache.spark.sql.connector.write.SupportsDelta;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A statement in a session that has the catalog but not the extension. Spark finds the rows and
 * computes the new ones, and the rest is as with the extension.
 */
record PlannedBySpark(FluvialTable table, RowLevelOperation.Command command)
    implements SupportsDelta {
  private static final String REMEDY =
      "Add io.fluvial.spark.FluvialExtensions to spark.sql.extensions, or use DeltaTable.";

  PlannedBySpark {
    boolean hasComputed =
        Arrays.stream(table.snapshot().storedSchema().fields()).anyMatch(Schemas::isComputed);
    if (hasComputed && command != RowLevelOperation.Command.DELETE) {
      throw Errors.unsupported(
          "cannot run %s on %s in this session, since the table has generated or identity columns. "
              + "%s",
          command, table.name(), REMEDY);
    }
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return Scans.builder(table, options);
  }

  @Override
  public NamedReference[] rowId() {
    return new NamedReference[] {metadata(Scans.FILE_NUMBER), metadata(Scans.POSITION)};
  }

  @Override
  public NamedReference[] requiredMetadataAttributes() {
    boolean tracksRows =
        Arrays.stream(table.metadataColumns()).anyMatch(each -> each.name().equals(Scans.ROW_ID));
    return tracksRows ? new NamedReference[] {metadata(Scans.ROW_ID)} : new NamedReference[0];
  }

  /** Spark calls this while it optimises, as it does {@link #newScanBuilder}. */
  @Override
  public DeltaWriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    QueryScope scope = QueryScope.current();
    Snapshot pinned = table.pinForChange(scope);
    if (!pinned.storedSchema().equals(table.snapshot().storedSchema())
        || !pinned.properties().equals(table.snapshot().properties())) {
      throw Errors.of(
          Errors.METADATA_CHANGED,
          ("the schema or properties of %s have changed since this statement was "
           + "analysed. Nothing was written; try again.")
              .formatted(table.name()));
    }
    DeltaWrite write = new DeltaWrite() {
      @Override
      public DeltaBatchWrite toBatch() {
        return new Committer(table.spark(), pinned, command, scope);
      }
    };
    return new DeltaWriteBuilder() {
      @Override
      public DeltaWrite build() {
        return write;
      }
    };
  }

  /** Spark renames a metadata column for as long as the table has a column of its name. */
  private NamedReference metadata(String name) {
    boolean isCaseSensitive = table.spark().sessionState().conf().caseSensitiveAnalysis();
    boolean isTaken =
        Arrays.stream(table.snapshot().schema().fieldNames())
            .anyMatch(each -> isCaseSensitive ? each.equals(name) : each.equalsIgnoreCase(name));
    return isTaken ? metadata("_" + name) : Expressions.column(name);
  }

  private static final class Output implements WriterCommitMessage {
    private static final long serialVersionUID = 1;

    final String text;
    final boolean isOfRetriedStage = TaskContext.get().stageAttemptNumber() > 0;

    Output(String text) {
      this.text = text;
    }
  }

  private static final class Committer implements DeltaBatchWrite {
    private final RowJob job;
    private final RowTask.Plan plan;
    private final boolean merges;
    private final QueryScope scope;
    private boolean hasTakenRows;

    Committer(
        SparkSession spark, Snapshot snapshot, RowLevelOperation.Command command,
        QueryScope scope) {
      this.scope = scope;
      merges = command == RowLevelOperation.Command.MERGE;
      List<Integer> all = IntStream.range(0, snapshot.schema().size()).boxed().toList();
      Clause delete = Clause.of(Clause.Action.DELETE, false);
      Clause update = new Clause(Clause.Action.UPDATE, false, all, List.of());
      Clause insert = new Clause(Clause.Action.INSERT, false, all, List.of());
      job = new RowJob(spark, snapshot, command.name());
      // Spark has checked the number of matches, where that is limited.
      plan = job.plan(switch (command) {
        case DELETE -> List.of(delete);
        case UPDATE -> List.of(update);
        case MERGE -> List.of(delete, update, insert);
      }, merges);
    }

    @Override
    public DeltaWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
      RowTask.Plan told = plan;
      int count = info.numPartitions();
      return (index, attempt) -> new Writer(told, index, count);
    }

    /** As for any write: see FluvialWrite. */
    @Override
    public boolean useCommitCoordinator() {
      return false;
    }

    @Override
    public void commit(WriterCommitMessage[] messages) {
      try (job) {
        List<Output> outputs = take(messages);
        if (merges && outputs.stream().anyMatch(output -> output.isOfRetriedStage)) {
          throw Errors.unsupported(
              "Spark computed a part of the merge's source again, perhaps with other rows. Nothing "
                  + "was written; run the merge again. To have that checked: %s",
              REMEDY);
        }
        job.commit(Map.of(), Map.of(), scope);
      }
    }

    @Override
    public void abort(WriterCommitMessage[] messages) {
      try (job) {
        if (!hasTakenRows) {
          take(messages);
        }
      }
    }

    private List<Output> take(WriterCommitMessage[] messages) {
      hasTakenRows = true;
      List<Output> outputs =
          Arrays.stream(messages).filter(Objects::nonNull).map(Output.class ::cast).toList();
      job.takeRows(outputs.stream().map(output -> output.text).toList());
      return outputs;
    }
  }

  private static final class Writer implements DeltaWriter<InternalRow> {
    private final InternalRow noRowId = new GenericInternalRow(1);
    private final JoinedRow place = new JoinedRow();
    private final JoinedRow placed = new JoinedRow();
    private final List<Clause.Action> actions;
    private final RowTask task;

    Writer(RowTask.Plan plan, int index, int count) {
      actions = plan.clauses().stream().map(Clause::action).toList();
      task = new RowTask(plan, index, count);
    }

    @Override
    public void delete(InternalRow metadata, InternalRow id) {
      task.add(actions.indexOf(Clause.Action.DELETE), id);
    }

    @Override
    public void update(InternalRow metadata, InternalRow id, InternalRow row) {
      place.apply(id, metadata == null ? noRowId : metadata);
      task.add(actions.indexOf(Clause.Action.UPDATE), placed.apply(row, place));
    }

    @Override
    public void insert(InternalRow row) {
      task.add(actions.indexOf(Clause.Action.INSERT), row);
    }

    @Override
    public WriterCommitMessage commit() {
      return new Output(task.finish());
    }

    @Override
    public void abort() {
      task.close();
    }

    @Override
    public void close() {
      task.close();
    }
  }
}
