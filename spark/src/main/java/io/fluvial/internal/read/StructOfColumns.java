package io.fluvial.internal.read;

import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;

/** A struct that is never null. */
final class StructOfColumns extends ConstantColumnVector {
  private final ColumnVector[] fields;

  StructOfColumns(int rows, StructType type, ColumnVector[] fields) {
    super(rows, type);
    this.fields = fields;
  }

  @Override
  public ColumnVector getChild(int ordinal) {
    return fields[ordinal];
  }
}
