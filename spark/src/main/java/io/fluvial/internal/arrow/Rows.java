package io.fluvial.internal.arrow;

import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.table.Schemas;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;

/** A small result of the engine, copied to the heap. */
public record Rows(StructType schema, List<InternalRow> rows) {
  /** Reads a fluvial::Stream to its end, and closes it. */
  public static Rows collect(Handle stream) {
    try (BatchReader batches = new BatchReader(stream)) {
      Engine.call("stream.conform", "stream", stream);
      StructType schema = Schemas.parse(Engine.call("stream.schema", "stream", stream).asText());
      List<InternalRow> rows = new ArrayList<>();
      while (batches.next()) {
        rows.addAll(ofBatch(batches.address(), schema).rows);
      }
      return new Rows(schema, rows);
    }
  }

  /** Copies the ArrowArray at this address, which is a struct of the columns. */
  public static Rows ofBatch(long address, StructType schema) {
    ArrayHeader header = new ArrayHeader(address);
    ColumnVector struct = ArrowVector.of(schema, header, 0, header.length(), null);
    UnsafeProjection copier = UnsafeProjection.create(schema);
    List<InternalRow> rows = new ArrayList<>();
    for (int row = 0; row < header.length(); row++) {
      rows.add(copier.apply(struct.getStruct(row)).copy());
    }
    return new Rows(schema, rows);
  }
}
