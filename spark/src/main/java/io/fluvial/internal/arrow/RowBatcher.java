package io.fluvial.internal.arrow;

import java.util.Arrays;
import java.util.stream.LongStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/**
 * Gathers Spark's rows into Arrow's buffers outside the heap. The engine copies them (see
 * cluster::CopyHostBatch), so one set of buffers serves all batches. It must be closed. One thread
 * at a time.
 */
public final class RowBatcher implements AutoCloseable {
  private static final int MAX_ROWS = 8192;
  private static final long MAX_BYTES = 2 << 20;

  private final HostMemory memory = new HostMemory();
  private final ArrayWriter[] columns;
  private final long fixedRowBytes;
  private int rows;

  /** Refuses, by its name, a column of a type that Delta lacks. Allocates nothing yet. */
  public RowBatcher(StructType schema) {
    columns = Arrays.stream(schema.fields())
                  .map(field -> ArrayWriters.of(field.dataType(), field.name(), memory))
                  .toArray(ArrayWriter[] ::new);
    fixedRowBytes = Arrays.stream(columns).mapToLong(ArrayWriter::fixedBytes).sum();
  }

  /** Copies the row, and tells whether the batch is now full. After a failure, only close. */
  public boolean add(InternalRow row) {
    memory.requireOpen();
    for (int i = 0; i < columns.length; i++) {
      columns[i].add(row, i);
    }
    return ++rows >= MAX_ROWS || rows * fixedRowBytes + memory.variableBytes >= MAX_BYTES;
  }

  public boolean isEmpty() {
    return rows == 0;
  }

  /** Describes the batch and starts another. The addresses hold until the next add or close. */
  public long[] take() {
    memory.requireOpen();
    LongStream.Builder layout = LongStream.builder().add(rows);
    for (ArrayWriter column : columns) {
      column.take(layout);
    }
    rows = 0;
    memory.variableBytes = 0;
    return layout.build().toArray();
  }

  @Override
  public void close() {
    memory.close();
  }
}
