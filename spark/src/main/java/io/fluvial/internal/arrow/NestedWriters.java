package io.fluvial.internal.arrow;

import io.fluvial.internal.arrow.HostMemory.Buffer;
import io.fluvial.internal.engine.Errors;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.unsafe.types.VariantVal;

/** The writers of the types whose values have parts. */
final class NestedWriters {
  private NestedWriters() {}

  /** Each value is a run of bytes or elements. */
  private abstract static class Runs extends ArrayWriter {
    protected int end;
    private final HostMemory memory;
    private final String path;

    Runs(HostMemory memory, String path) {
      super(memory, Integer.BYTES);
      this.memory = memory;
      this.path = path;
    }

    /** Makes this value a run of {@code count}, and gives its start. */
    protected final int extend(int count, long bytesEach) {
      int start = end;
      if (count > Integer.MAX_VALUE - 1 - start) {
        throw Errors.of(
            Errors.LIMIT_EXCEEDED,
            "column '%s' has 2 GiB or more in one row. Split that row.".formatted(path));
      }
      Platform.putInt(null, slot(), start);
      end += count;
      memory.variableBytes += count * bytesEach;
      return start;
    }

    @Override
    protected final void writeNull() {
      extend(0, 0);
    }

    @Override
    protected final void takeContent(LongStream.Builder layout) {
      Platform.putInt(null, slot(), end);
      slots.describe((length + 1L) * Integer.BYTES, layout);
      takeParts(layout);
      end = 0;
    }

    protected abstract void takeParts(LongStream.Builder layout);
  }

  static final class Bytes extends Runs {
    private final Buffer data;
    private final boolean isText;

    Bytes(HostMemory memory, String path, boolean isText) {
      super(memory, path);
      data = memory.newBuffer();
      this.isText = isText;
    }

    void add(byte[] bytes) {
      makeRoom();
      copy(bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length);
      endValue();
    }

    @Override
    protected void write(SpecializedGetters from, int ordinal) {
      if (isText) {
        UTF8String text = from.getUTF8String(ordinal);
        copy(text.getBaseObject(), text.getBaseOffset(), text.numBytes());
      } else {
        byte[] bytes = from.getBinary(ordinal);
        copy(bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length);
      }
    }

    private void copy(Object base, long offset, int count) {
      int start = extend(count, 1);
      data.reserve(end);
      Platform.copyMemory(base, offset, null, data.address + start, count);
    }

    @Override
    protected void takeParts(LongStream.Builder layout) {
      data.describe(end, layout);
    }
  }

  static final class Lists extends Runs {
    private final ArrayWriter elements;
    private final long elementBytes;

    Lists(HostMemory memory, String path, ArrayWriter elements) {
      super(memory, path);
      this.elements = elements;
      elementBytes = elements.fixedBytes();
    }

    @Override
    protected void write(SpecializedGetters from, int ordinal) {
      ArrayData array = from.getArray(ordinal);
      int count = array.numElements();
      extend(count, elementBytes);
      for (int i = 0; i < count; i++) {
        elements.add(array, i);
      }
    }

    @Override
    protected void takeParts(LongStream.Builder layout) {
      elements.take(layout);
    }
  }

  static final class Maps extends Runs {
    private final ArrayWriter keys;
    private final ArrayWriter values;
    private final long entryBytes;
    private final String path;

    Maps(HostMemory memory, String path, ArrayWriter keys, ArrayWriter values) {
      super(memory, path);
      this.keys = keys;
      this.values = values;
      this.path = path;
      entryBytes = keys.fixedBytes() + values.fixedBytes();
    }

    @Override
    protected void write(SpecializedGetters from, int ordinal) {
      MapData map = from.getMap(ordinal);
      ArrayData keyArray = map.keyArray();
      ArrayData valueArray = map.valueArray();
      int count = map.numElements();
      extend(count, entryBytes);
      for (int i = 0; i < count; i++) {
        if (keyArray.isNullAt(i)) {
          throw Errors.invalid("column '%s' holds a map with a null key. Remove that entry.", path);
        }
        keys.add(keyArray, i);
        values.add(valueArray, i);
      }
    }

    @Override
    protected void takeParts(LongStream.Builder layout) {
      layout.add(end).add(0); // The entries are structs, none of them null.
      keys.take(layout);
      values.take(layout);
    }
  }

  static final class Structs extends ArrayWriter {
    private final ArrayWriter[] fields;

    Structs(HostMemory memory, ArrayWriter[] fields) {
      super(memory, 0);
      this.fields = fields.clone();
    }

    @Override
    long fixedBytes() {
      return 1 + Arrays.stream(fields).mapToLong(ArrayWriter::fixedBytes).sum();
    }

    @Override
    protected void write(SpecializedGetters from, int ordinal) {
      InternalRow struct = from.getStruct(ordinal, fields.length);
      for (int i = 0; i < fields.length; i++) {
        fields[i].add(struct, i);
      }
    }

    @Override
    protected void writeNull() {
      for (ArrayWriter field : fields) {
        field.addNull();
      }
    }

    @Override
    protected void takeContent(LongStream.Builder layout) {
      for (ArrayWriter field : fields) {
        field.take(layout);
      }
    }
  }

  /** The engine has the metadata first, where Spark has the value. */
  static final class Variants extends ArrayWriter {
    private static final byte[] NOTHING = {};

    private final Bytes metadata;
    private final Bytes values;

    Variants(HostMemory memory, String path) {
      super(memory, 0);
      metadata = new Bytes(memory, path, false);
      values = new Bytes(memory, path, false);
    }

    @Override
    long fixedBytes() {
      return metadata.fixedBytes() + values.fixedBytes();
    }

    @Override
    protected void write(SpecializedGetters from, int ordinal) {
      VariantVal variant = from.getVariant(ordinal);
      metadata.add(variant.getMetadata());
      values.add(variant.getValue());
    }

    @Override
    protected void writeNull() {
      metadata.add(NOTHING);
      values.add(NOTHING);
    }

    @Override
    protected void takeContent(LongStream.Builder layout) {
      metadata.take(layout);
      values.take(layout);
    }
  }
}
