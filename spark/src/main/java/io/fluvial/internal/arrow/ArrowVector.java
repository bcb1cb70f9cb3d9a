package io.fluvial.internal.arrow;

import io.fluvial.internal.engine.Errors;
import java.lang.ref.Reference;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.types.VariantType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * An Arrow array in the engine's layout for its type, read where it lies. One class serves all
 * types, so that each of Spark's calls has a single target to inline. As with Spark's own vectors,
 * a string is valid only as long as its batch.
 */
final class ArrowVector extends ColumnVector {
  private static final long COMPACT_DECIMAL_BOUND = 1_000_000_000_000_000_000L;
  private static final int COMPACT_DECIMAL_DIGITS = 18;

  /** Keeps the memory from the collector. */
  private final Object owner;
  private final int length;
  /** Of the first row, in the bitmaps. */
  private final long first;
  /** 0 if no row is null. */
  private final long validity;
  /** The first row's value, or for strings and lists where it starts; or a bitmap. */
  private final long values;
  private final long bytes;
  private final ColumnVector[] children;

  /** For {@code length} rows of the array, from row {@code skip} on. */
  static ColumnVector of(DataType type, ArrayHeader array, long skip, int length, Object owner) {
    if (type instanceof UserDefinedType<?> defined) {
      return of(defined.sqlType(), array, skip, length, owner);
    }
    if (type instanceof NullType) {
      ConstantColumnVector nulls = new ConstantColumnVector(length, type);
      nulls.setNull();
      return nulls;
    }
    return new ArrowVector(type, array, skip, length, owner);
  }

  private ArrowVector(DataType type, ArrayHeader array, long skip, int length, Object owner) {
    super(type);
    int buffers = bufferCountOf(type);
    if (array.bufferCount() != buffers || skip + length > array.length()) {
      throw Errors.of(Errors.BUG, "an array does not fit " + type.sql() + ". Please report this.");
    }
    this.owner = owner;
    this.length = length;
    first = array.offset() + skip;
    validity = array.nullCount() == 0 ? 0 : array.buffer(0);
    values = buffers > 1 ? array.buffer(1) + first * widthOf(type) : 0;
    bytes = buffers > 2 ? array.buffer(2) : 0;
    children = childrenOf(type, array);
  }

  private static int bufferCountOf(DataType type) {
    if (type instanceof StructType || type instanceof VariantType) {
      return 1;
    }
    return type instanceof StringType || type instanceof BinaryType ? 3 : 2;
  }

  private static int widthOf(DataType type) {
    if (type instanceof BooleanType) {
      return 0;
    }
    if (type instanceof DecimalType) {
      return 2 * Long.BYTES;
    }
    boolean hasOffsets =
        type instanceof ArrayType || type instanceof MapType || bufferCountOf(type) == 3;
    return hasOffsets ? Integer.BYTES : type.defaultSize();
  }

  /** A struct's offset applies to its children as well, and a list's does not. */
  private ColumnVector[] childrenOf(DataType type, ArrayHeader array) {
    if (type instanceof StructType struct) {
      ColumnVector[] fields = new ColumnVector[struct.size()];
      for (int i = 0; i < fields.length; i++) {
        fields[i] = of(struct.fields()[i].dataType(), array.child(i), first, length, owner);
      }
      return fields;
    }
    if (type instanceof VariantType) {
      // Spark wants the value first, and the engine has the metadata first.
      DataType binary = DataTypes.BinaryType;
      return new ColumnVector[] {
          of(binary, array.child(1), first, length, owner),
          of(binary, array.child(0), first, length, owner)};
    }
    if (type instanceof ArrayType list) {
      ArrayHeader elements = array.child(0);
      return new ColumnVector[] {of(list.elementType(), elements, 0, elements.length(), owner)};
    }
    if (type instanceof MapType map) {
      ArrayHeader entries = array.child(0);
      return new ColumnVector[] {
          of(map.keyType(), entries.child(0), entries.offset(), entries.length(), owner),
          of(map.valueType(), entries.child(1), entries.offset(), entries.length(), owner)};
    }
    return null;
  }

  /** The memory is the batch's. */
  @Override
  public void close() {}

  @Override
  public boolean hasNull() {
    return validity != 0;
  }

  @Override
  public int numNulls() {
    int nulls = 0;
    for (int row = 0; validity != 0 && row < length; row++) {
      nulls += isNullAt(row) ? 1 : 0;
    }
    return nulls;
  }

  @Override
  public boolean isNullAt(int row) {
    return validity != 0 && !bit(validity, first + row);
  }

  @Override
  public boolean getBoolean(int row) {
    return bit(values, first + row);
  }

  @Override
  public byte getByte(int row) {
    return Platform.getByte(null, values + row);
  }

  @Override
  public short getShort(int row) {
    return Platform.getShort(null, values + (long) row * Short.BYTES);
  }

  @Override
  public int getInt(int row) {
    return Platform.getInt(null, values + (long) row * Integer.BYTES);
  }

  @Override
  public long getLong(int row) {
    return Platform.getLong(null, values + (long) row * Long.BYTES);
  }

  @Override
  public float getFloat(int row) {
    return Platform.getFloat(null, values + (long) row * Float.BYTES);
  }

  @Override
  public double getDouble(int row) {
    return Platform.getDouble(null, values + (long) row * Double.BYTES);
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    if (isNullAt(row)) {
      return null;
    }
    long address = values + (long) row * 2 * Long.BYTES;
    long low = Platform.getLong(null, address);
    return precision <= COMPACT_DECIMAL_DIGITS
        ? Decimal.createUnsafe(low, precision, scale)
        : wideDecimal(Platform.getLong(null, address + Long.BYTES), low, precision, scale);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    return UTF8String.fromAddress(null, bytes + start, getInt(row + 1) - start);
  }

  @Override
  public byte[] getBinary(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    byte[] copy = new byte[getInt(row + 1) - start];
    Platform.copyMemory(null, bytes + start, copy, Platform.BYTE_ARRAY_OFFSET, copy.length);
    Reference.reachabilityFence(owner);
    return copy;
  }

  @Override
  public ColumnarArray getArray(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    return new ColumnarArray(children[0], start, getInt(row + 1) - start);
  }

  @Override
  public ColumnarMap getMap(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    return new ColumnarMap(children[0], children[1], start, getInt(row + 1) - start);
  }

  @Override
  public ColumnVector getChild(int ordinal) {
    return children[ordinal];
  }

  private static boolean bit(long bitmap, long index) {
    return (Platform.getByte(null, bitmap + (index >> 3)) & (1 << (index & 7))) != 0;
  }

  private static Decimal wideDecimal(long high, long low, int precision, int scale) {
    if (high != low >> 63) {
      byte[] bigEndian = ByteBuffer.allocate(2 * Long.BYTES).putLong(high).putLong(low).array();
      return Decimal.apply(new BigDecimal(new BigInteger(bigEndian), scale), precision, scale);
    }
    // Spark's arithmetic on a long assumes that neither it nor its scale has more digits.
    boolean isCompact = scale <= COMPACT_DECIMAL_DIGITS && low > -COMPACT_DECIMAL_BOUND
        && low < COMPACT_DECIMAL_BOUND;
    return isCompact ? Decimal.createUnsafe(low, precision, scale)
                     : Decimal.apply(BigDecimal.valueOf(low, scale), precision, scale);
  }
}
