package io.fluvial.internal.write;

import java.util.function.BiConsumer;
import org.apache.spark.sql.connector.distributions.Distribution;
import org.apache.spark.sql.connector.expressions.SortOrder;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.RequiresDistributionAndOrdering;
import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;
import org.apache.spark.sql.types.StructType;

/** A write that Spark has planned and may never run. Each run is a WriteJob of its own. */
final class FluvialWrite implements RequiresDistributionAndOrdering {
  private final Destination destination;
  private final WriteRequest request;
  private final StructType rows;
  private final Shuffle shuffle;
  private final BiConsumer<WriteJob, WriterCommitMessage[]> finish;

  /** {@code finish} commits the job, or keeps it for that. */
  FluvialWrite(
      Destination destination, WriteRequest request, StructType rows, Shuffle shuffle,
      BiConsumer<WriteJob, WriterCommitMessage[]> finish) {
    this.destination = destination;
    this.request = request;
    this.rows = rows;
    this.shuffle = shuffle;
    this.finish = finish;
  }

  /** One that commits as its job ends. Throws what would stop it. */
  static FluvialWrite checked(
      Destination destination, WriteRequest request, WriterOptions options, StructType rows) {
    Shuffle shuffle = WriteJob.check(destination, request)
                          .map(planned -> Shuffle.of(options, planned, rows))
                          .orElse(Shuffle.NONE);
    return new FluvialWrite(destination, request, rows, shuffle, WriteJob::commit);
  }

  /** For a write whose request already says what it replaces. */
  static WriteBuilder replacing(FluvialWrite write) {
    return new SupportsTruncate() {
      @Override
      public WriteBuilder truncate() {
        return this;
      }

      @Override
      public Write build() {
        return write;
      }
    };
  }

  @Override
  public String description() {
    return "FluvialWrite " + destination.log().location();
  }

  @Override
  public String toString() {
    return description();
  }

  @Override
  public Distribution requiredDistribution() {
    return shuffle.distribution();
  }

  @Override
  public boolean distributionStrictlyRequired() {
    return false;
  }

  @Override
  public long advisoryPartitionSizeInBytes() {
    return shuffle.taskBytes();
  }

  /** The engine sorts rows into partitions by itself. */
  @Override
  public SortOrder[] requiredOrdering() {
    return new SortOrder[0];
  }

  @Override
  public StreamingWrite toStreaming() {
    return new StreamedWrite(toBatch(), destination.commit().appVersion());
  }

  @Override
  public BatchWrite toBatch() {
    return new BatchWrite() {
      private WriteJob job;

      @Override
      public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
        job = new WriteJob(destination, request);
        return job.writers(rows, info.numPartitions());
      }

      /**
       * The commit takes one attempt of each task anyway. The coordinator may deny the retry of
       * one that failed on its last rows, and so hide the cause or fail a job that would succeed.
       */
      @Override
      public boolean useCommitCoordinator() {
        return false;
      }

      @Override
      public void commit(WriterCommitMessage[] messages) {
        finish.accept(job, messages);
      }

      @Override
      public void abort(WriterCommitMessage[] messages) {
        job.abort(messages);
      }

      @Override
      public String toString() {
        return description();
      }
    };
  }
}
