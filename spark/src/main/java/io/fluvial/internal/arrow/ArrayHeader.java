package io.fluvial.internal.arrow;

import io.fluvial.internal.engine.Errors;
import org.apache.spark.unsafe.Platform;

/** Reads the struct ArrowArray, of Arrow's C data interface, whose members all have 8 bytes. */
record ArrayHeader(long address) {
  int length() {
    return Math.toIntExact(member(0));
  }

  /** Negative if unknown. */
  long nullCount() {
    return member(1);
  }

  long offset() {
    return member(2);
  }

  long bufferCount() {
    return member(3);
  }

  long buffer(int index) {
    return entry(member(5), index, bufferCount());
  }

  ArrayHeader child(int index) {
    return new ArrayHeader(entry(member(6), index, member(4)));
  }

  private long member(int index) {
    return Platform.getLong(null, address + (long) index * Long.BYTES);
  }

  private static long entry(long table, int index, long size) {
    if (index < 0 || index >= size) {
      throw Errors.of(Errors.BUG, "an array lacks a part of its type. Please report this.");
    }
    return Platform.getLong(null, table + (long) index * Long.BYTES);
  }
}
