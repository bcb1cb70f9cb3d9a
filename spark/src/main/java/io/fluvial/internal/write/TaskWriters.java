package io.fluvial.internal.write;

import io.fluvial.internal.arrow.RowBatcher;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.Resources;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;

/**
 * The executors' side of a write.
 *
 * @param plan the engine's TaskPlan, or null if the table has these rows already
 */
record TaskWriters(
    TableLocation location, Resources resources, String plan, StructType rows, int tasks)
    implements DataWriterFactory {
  /** @param wire null if the task had no rows */
  record Output(String wire) implements WriterCommitMessage {}

  @Override
  public DataWriter<InternalRow> createWriter(int partitionId, long taskId) {
    Writer writer = new Writer(this, partitionId);
    TaskContext.get().addTaskCompletionListener(writer);
    return writer;
  }

  /** Its files are its own, and go with its handle, until its task has ended well. */
  private static final class Writer implements DataWriter<InternalRow>, TaskCompletionListener {
    private final TaskWriters job;
    private final int index;
    private final RowBatcher batcher;
    private Handle task;
    private boolean isFinished;

    Writer(TaskWriters job, int index) {
      this.job = job;
      this.index = index;
      batcher = new RowBatcher(job.rows);
    }

    @Override
    public void write(InternalRow row) {
      if (job.plan != null && batcher.add(row)) {
        flush();
      }
    }

    @Override
    public WriterCommitMessage commit() {
      if (!batcher.isEmpty()) {
        flush();
      }
      if (task == null) {
        return new Output(null);
      }
      Output output = new Output(Engine.call("writeTask.finish", "task", task).asText());
      isFinished = true;
      return output;
    }

    @Override
    public void abort() {
      isFinished = false;
      closeTask();
    }

    @Override
    public void close() {
      batcher.close();
    }

    /** Spark drops the result of a task that has been killed by now. */
    @Override
    public void onTaskCompletion(TaskContext context) {
      try {
        if (isFinished && !context.isFailed() && !context.isInterrupted()) {
          Engine.call("writeTask.handOver", "task", task);
        }
      } finally {
        batcher.close();
        closeTask();
      }
    }

    private void flush() {
      if (task == null) {
        task = new Handle(Engine.call(
            "writeTask.open", "location", job.location, "resources", job.resources, "plan",
            job.plan, "index", index, "count", job.tasks));
      }
      Engine.call("writeTask.add", "task", task, "batch", batcher.take());
    }

    private void closeTask() {
      if (task != null) {
        task.close();
      }
    }
  }
}
