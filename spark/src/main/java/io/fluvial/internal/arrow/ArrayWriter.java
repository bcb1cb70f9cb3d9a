package io.fluvial.internal.arrow;

import io.fluvial.internal.arrow.HostMemory.Buffer;
import java.util.stream.LongStream;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;

/** Builds one Arrow array. Subclasses write the slot {@code length}, for which there is room. */
abstract class ArrayWriter {
  private static final int FIRST_SLOTS = 64;

  /** A slot of this many bytes for each value, and one more, since offsets need that. */
  protected final Buffer slots;
  protected final int slotBytes;
  protected int length;

  private final Buffer validity;
  private int capacity;
  private int nulls;

  ArrayWriter(HostMemory memory, int slotBytes) {
    this.slotBytes = slotBytes;
    slots = memory.newBuffer();
    validity = memory.newBuffer();
  }

  final void add(SpecializedGetters from, int ordinal) {
    if (from.isNullAt(ordinal)) {
      addNull();
      return;
    }
    makeRoom();
    write(from, ordinal);
    endValue();
  }

  final void addNull() {
    makeRoom();
    if (nulls++ == 0) {
      // Most columns have no nulls, and so are spared the bits.
      for (int i = 0; i < length; i++) {
        validity.appendBit(i, true);
      }
    }
    writeNull();
    validity.appendBit(length++, false);
  }

  /** Describes the array and its children, and empties them. */
  void take(LongStream.Builder layout) {
    makeRoom();
    layout.add(length).add(nulls);
    if (nulls > 0 && hasValidity()) {
      validity.describe((length + 7L) / 8, layout);
    }
    takeContent(layout);
    length = 0;
    nulls = 0;
  }

  /** What each value takes, whatever it is. */
  long fixedBytes() {
    return Math.max(slotBytes, 1);
  }

  protected abstract void write(SpecializedGetters from, int ordinal);

  protected abstract void writeNull();

  /** The buffers after the validity, then the children. */
  protected abstract void takeContent(LongStream.Builder layout);

  protected boolean hasValidity() {
    return true;
  }

  protected final long slot() {
    return slots.address + (long) length * slotBytes;
  }

  protected final void makeRoom() {
    if (length == capacity) {
      grow();
    }
  }

  protected final void endValue() {
    if (nulls > 0) {
      validity.appendBit(length, true);
    }
    length++;
  }

  private void grow() {
    int more = (int) Math.min(Math.max(2L * capacity, FIRST_SLOTS), Integer.MAX_VALUE);
    slots.reserve((more + 1L) * slotBytes);
    validity.reserve(more / 8 + 1);
    capacity = more;
  }
}
