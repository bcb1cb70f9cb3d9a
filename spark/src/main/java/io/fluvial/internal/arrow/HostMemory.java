package io.fluvial.internal.arrow;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.unsafe.Platform;

/** The buffers of one RowBatcher. */
final class HostMemory {
  /** Grows, and keeps its bytes. Whoever writes to it has reserved that many. */
  static final class Buffer {
    private static final long LEAST_BYTES = 256;

    long address;
    private long capacity;

    void reserve(long bytes) {
      if (bytes > capacity) {
        grow(Math.max(bytes, Math.max(2 * capacity, LEAST_BYTES)));
      }
    }

    /** Bits are set in their order, so the first of a byte clears the others. */
    void appendBit(int index, boolean value) {
      long at = address + (index >>> 3);
      int shift = index & 7;
      int earlier = shift == 0 ? 0 : Platform.getByte(null, at);
      Platform.putByte(null, at, (byte) (earlier | (value ? 1 : 0) << shift));
    }

    void describe(long bytes, LongStream.Builder layout) {
      layout.add(address).add(bytes);
    }

    private void grow(long bytes) {
      address = address == 0 ? Platform.allocateMemory(bytes)
                             : Platform.reallocateMemory(address, capacity, bytes);
      capacity = bytes;
    }
  }

  /** Of the batch's strings and elements, which its number of rows does not tell. */
  long variableBytes;

  private final List<Buffer> buffers = new ArrayList<>();
  private boolean isClosed;

  Buffer newBuffer() {
    Buffer buffer = new Buffer();
    buffers.add(buffer);
    return buffer;
  }

  void requireOpen() {
    if (isClosed) {
      throw new IllegalStateException("This writer of rows is closed.");
    }
  }

  void close() {
    isClosed = true;
    buffers.forEach(buffer -> Platform.freeMemory(buffer.address));
    buffers.clear();
  }
}
