package io.fluvial.internal.stream;

import io.fluvial.internal.engine.Errors;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Stops at a null where the query was promised none, which Spark would read as zero. A stream has
 * the rows of many versions, and NOT NULL may hold for only some of them.
 *
 * @param promised the first columns of each batch
 */
record NotNullReaders(PartitionReaderFactory readers, StructType promised)
    implements PartitionReaderFactory {
  @Override
  public boolean supportColumnarReads(InputPartition partition) {
    return readers.supportColumnarReads(partition);
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition partition) {
    return readers.createReader(partition);
  }

  @Override
  public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
    PartitionReader<ColumnarBatch> reader = readers.createColumnarReader(partition);
    return new PartitionReader<>() {
      @Override
      public boolean next() throws IOException {
        boolean hasBatch = reader.next();
        if (hasBatch) {
          check(reader.get());
        }
        return hasBatch;
      }

      @Override
      public ColumnarBatch get() {
        return reader.get();
      }

      @Override
      public void close() throws IOException {
        reader.close();
      }
    };
  }

  private void check(ColumnarBatch batch) {
    for (int column = 0; column < promised.size(); column++) {
      StructField field = promised.fields()[column];
      boolean mayBreak = !field.dataType().equals(field.dataType().asNullable())
          || (!field.nullable() && batch.column(column).hasNull());
      for (int row = 0; mayBreak && row < batch.numRows(); row++) {
        if (!fits(batch.getRow(row), column, field.dataType(), field.nullable())) {
          throw Errors.of(
              Errors.SCHEMA_CHANGED,
              ("the stream cannot go on: it has met a null in the column '%s', where the table had "
               + "NOT NULL when the query was analysed. %s if that was dropped since. If it is "
               + "newer than these rows, start %s from a snapshot.")
                  .formatted(field.name(), Remedies.RESTART, Remedies.NEW_STREAM));
        }
      }
    }
  }

  private static boolean fits(
      SpecializedGetters values, int index, DataType type, boolean isNullable) {
    if (values.isNullAt(index)) {
      return isNullable;
    }
    if (type instanceof StructType struct) {
      InternalRow row = values.getStruct(index, struct.size());
      for (int child = 0; child < struct.size(); child++) {
        StructField field = struct.fields()[child];
        if (!fits(row, child, field.dataType(), field.nullable())) {
          return false;
        }
      }
    } else if (type instanceof ArrayType array) {
      return allFit(values.getArray(index), array.elementType(), array.containsNull());
    } else if (type instanceof MapType map) {
      return allFit(values.getMap(index).keyArray(), map.keyType(), false)
          && allFit(values.getMap(index).valueArray(), map.valueType(), map.valueContainsNull());
    }
    return true;
  }

  private static boolean allFit(ArrayData values, DataType type, boolean isNullable) {
    for (int index = 0; index < values.numElements(); index++) {
      if (!fits(values, index, type, isNullable)) {
        return false;
      }
    }
    return true;
  }
}
