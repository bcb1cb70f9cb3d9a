package io.fluvial.internal.write;

import io.fluvial.internal.engine.Errors;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;

/** The write that EpochWrite has planned for one epoch, as Spark runs it for a named table. */
record StreamedWrite(BatchWrite write, Long plannedEpoch) implements StreamingWrite {
  private record Writers(DataWriterFactory writers) implements StreamingDataWriterFactory {
    @Override
    public DataWriter<InternalRow> createWriter(int partitionId, long taskId, long epoch) {
      return writers.createWriter(partitionId, taskId);
    }
  }

  @Override
  public StreamingDataWriterFactory createStreamingWriterFactory(PhysicalWriteInfo info) {
    return new Writers(write.createBatchWriterFactory(info));
  }

  @Override
  public boolean useCommitCoordinator() {
    return write.useCommitCoordinator();
  }

  @Override
  public void commit(long epoch, WriterCommitMessage[] messages) {
    if (!Long.valueOf(epoch).equals(plannedEpoch)) {
      throw Errors.of(
          Errors.BUG,
          "epoch %d was planned as %s. Please report this.".formatted(epoch, plannedEpoch));
    }
    write.commit(messages);
  }

  @Override
  public void abort(long epoch, WriterCommitMessage[] messages) {
    write.abort(messages);
  }

  @Override
  public String toString() {
    return write.toString();
  }
}
