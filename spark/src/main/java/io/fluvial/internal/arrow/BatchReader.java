package io.fluvial.internal.arrow;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.vectorized.ColumnVector;

/** Walks a fluvial::Stream whose arrays have the engine's own layout for each type. */
public final class BatchReader implements AutoCloseable {
  private final Handle stream;
  private Handle batch;
  private ArrayHeader header;
  private Thread consumer;

  /** Takes over the stream. */
  public BatchReader(Handle stream) {
    this.stream = stream;
  }

  /** Frees the batch before, with its columns and their strings. */
  public synchronized boolean next() {
    releaseBatch();
    consumer = Thread.currentThread();
    JsonNode reply = Engine.call("stream.next", "stream", stream);
    if (reply.isNull()) {
      return false;
    }
    batch = new Handle(reply.get("handle"));
    header = new ArrayHeader(reply.get("address").longValue());
    return true;
  }

  public synchronized int rowCount() {
    return header.length();
  }

  public synchronized ColumnVector column(int index, DataType type) {
    return ArrowVector.of(type, header.child(index), header.offset(), header.length(), batch);
  }

  synchronized long address() {
    return header.address();
  }

  @Override
  public synchronized void close() {
    releaseBatch();
    stream.close();
  }

  /**
   * A thread that feeds a script may still be reading when its task ends. Its batch is left to the
   * collector, which waits for the columns.
   */
  private void releaseBatch() {
    if (batch != null && consumer == Thread.currentThread()) {
      batch.close();
    }
    batch = null;
    header = null;
  }
}
