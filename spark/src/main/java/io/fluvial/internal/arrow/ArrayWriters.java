package io.fluvial.internal.arrow;

import io.fluvial.internal.engine.Errors;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.ShortType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.types.VariantType;
import org.apache.spark.unsafe.Platform;

/** The writer for each of Spark's types, and those of the types that have one size. */
final class ArrayWriters {
  private ArrayWriters() {}

  static ArrayWriter of(DataType type, String path, HostMemory memory) {
    if (type instanceof UserDefinedType<?> defined) {
      return of(defined.sqlType(), path, memory);
    }
    if (type instanceof StringType || type instanceof BinaryType) {
      return new NestedWriters.Bytes(memory, path, type instanceof StringType);
    }
    if (type instanceof VariantType) {
      return new NestedWriters.Variants(memory, path);
    }
    if (type instanceof StructType struct) {
      return new NestedWriters.Structs(
          memory,
          Arrays.stream(struct.fields())
              .map(field -> of(field.dataType(), path + "." + field.name(), memory))
              .toArray(ArrayWriter[] ::new));
    }
    if (type instanceof ArrayType array) {
      return new NestedWriters.Lists(
          memory, path, of(array.elementType(), path + ".element", memory));
    }
    if (type instanceof MapType map) {
      return new NestedWriters.Maps(
          memory, path, of(map.keyType(), path + ".key", memory),
          of(map.valueType(), path + ".value", memory));
    }
    return ofOneSize(type, path, memory);
  }

  private static ArrayWriter ofOneSize(DataType type, String path, HostMemory memory) {
    if (type instanceof LongType || type instanceof TimestampType
        || type instanceof TimestampNTZType) {
      return new Fixed(memory, Long.BYTES) {
        @Override
        protected void write(SpecializedGetters from, int ordinal) {
          Platform.putLong(null, slot(), from.getLong(ordinal));
        }
      };
    }
    if (type instanceof IntegerType || type instanceof DateType) {
      return new Fixed(memory, Integer.BYTES) {
        @Override
        protected void write(SpecializedGetters from, int ordinal) {
          Platform.putInt(null, slot(), from.getInt(ordinal));
        }
      };
    }
    if (type instanceof ShortType) {
      return new Fixed(memory, Short.BYTES) {
        @Override
        protected void write(SpecializedGetters from, int ordinal) {
          Platform.putShort(null, slot(), from.getShort(ordinal));
        }
      };
    }
    if (type instanceof ByteType) {
      return new Fixed(memory, Byte.BYTES) {
        @Override
        protected void write(SpecializedGetters from, int ordinal) {
          Platform.putByte(null, slot(), from.getByte(ordinal));
        }
      };
    }
    if (type instanceof DoubleType) {
      return new Fixed(memory, Double.BYTES) {
        @Override
        protected void write(SpecializedGetters from, int ordinal) {
          Platform.putDouble(null, slot(), from.getDouble(ordinal));
        }
      };
    }
    if (type instanceof FloatType) {
      return new Fixed(memory, Float.BYTES) {
        @Override
        protected void write(SpecializedGetters from, int ordinal) {
          Platform.putFloat(null, slot(), from.getFloat(ordinal));
        }
      };
    }
    if (type instanceof DecimalType decimal) {
      return new Decimals(memory, decimal, path);
    }
    if (type instanceof BooleanType) {
      return new Booleans(memory);
    }
    if (type instanceof NullType) {
      return new Nulls(memory);
    }
    throw Errors.of(
        Errors.INVALID_SCHEMA,
        ("column '%s' has the type %s, which Delta cannot store. Cast it to a type that Delta has, "
         + "such as STRING or BIGINT.")
            .formatted(path, type.sql()));
  }

  private abstract static class Fixed extends ArrayWriter {
    Fixed(HostMemory memory, int slotBytes) {
      super(memory, slotBytes);
    }

    /** Zeros, so that no calculation on a whole array trips over an earlier batch's value. */
    @Override
    protected final void writeNull() {
      long slot = slot();
      int done = 0;
      for (; done + Long.BYTES <= slotBytes; done += Long.BYTES) {
        Platform.putLong(null, slot + done, 0);
      }
      for (; done < slotBytes; done++) {
        Platform.putByte(null, slot + done, (byte) 0);
      }
    }

    @Override
    protected final void takeContent(LongStream.Builder layout) {
      slots.describe((long) length * slotBytes, layout);
    }
  }

  private static final class Decimals extends Fixed {
    private final int precision;
    private final int scale;
    private final boolean fitsLong;
    private final String path;

    Decimals(HostMemory memory, DecimalType type, String path) {
      super(memory, 2 * Long.BYTES);
      precision = type.precision();
      scale = type.scale();
      fitsLong = precision <= Decimal.MAX_LONG_DIGITS();
      this.path = path;
    }

    @Override
    protected void write(SpecializedGetters from, int ordinal) {
      if (fitsLong && (from instanceof UnsafeRow || from instanceof UnsafeArrayData)) {
        long unscaled = from.getLong(ordinal);
        put(unscaled, unscaled >> 63);
        return;
      }
      BigInteger unscaled = from.getDecimal(ordinal, precision, scale)
                                .toJavaBigDecimal()
                                .setScale(scale, RoundingMode.HALF_UP)
                                .unscaledValue();
      if (unscaled.bitLength() >= 2 * Long.SIZE) {
        throw Errors.invalid(
            "column '%s' holds a value too large for decimal(%d,%d). Use a wider type.", path,
            precision, scale);
      }
      put(unscaled.longValue(), unscaled.shiftRight(Long.SIZE).longValue());
    }

    private void put(long low, long high) {
      Platform.putLong(null, slot(), low);
      Platform.putLong(null, slot() + Long.BYTES, high);
    }
  }

  private static final class Booleans extends ArrayWriter {
    Booleans(HostMemory memory) {
      super(memory, 1);
    }

    @Override
    protected void write(SpecializedGetters from, int ordinal) {
      slots.appendBit(length, from.getBoolean(ordinal));
    }

    @Override
    protected void writeNull() {
      slots.appendBit(length, false);
    }

    @Override
    protected void takeContent(LongStream.Builder layout) {
      slots.describe((length + 7L) / 8, layout);
    }
  }

  private static final class Nulls extends ArrayWriter {
    Nulls(HostMemory memory) {
      super(memory, 0);
    }

    @Override
    protected void write(SpecializedGetters from, int ordinal) {
      throw Errors.invalid("a column of the type VOID holds a value. Give it another type.");
    }

    @Override
    protected void writeNull() {}

    @Override
    protected void takeContent(LongStream.Builder layout) {}

    @Override
    protected boolean hasValidity() {
      return false;
    }
  }
}
