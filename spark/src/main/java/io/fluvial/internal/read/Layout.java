package io.fluvial.internal.read;

import java.io.Serializable;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * What the engine must read for the columns that Spark wants, and where its batches have them:
 * see cluster::OpenPartition.
 *
 * @param stored those of {@code output} that are the table's own
 */
public record Layout(
    StructType output, StructType stored, boolean isFeed, boolean withRowIds, boolean withPositions)
    implements Serializable {
  /** The columns of {@code output} that {@code table} lacks are a feed's, or metadata columns. */
  public static Layout of(StructType output, StructType table, boolean isFeed) {
    Set<String> others = new HashSet<>();
    for (StructField field : output.fields()) {
      if (table.getFieldIndex(field.name()).isDefined()) {
        continue;
      }
      others.add(MetadataColumns.ownNameOf(field));
      if (field.dataType() instanceof StructType struct) {
        others.addAll(Arrays.asList(struct.fieldNames()));
      }
    }
    StructType stored = new StructType(Arrays.stream(output.fields())
                                           .filter(f -> table.getFieldIndex(f.name()).isDefined())
                                           .toArray(StructField[] ::new));
    boolean withRowIds =
        others.stream().anyMatch(name -> name.matches("_?row_(id|commit_version)"));
    return new Layout(
        output, stored, isFeed, withRowIds,
        others.contains(Scans.POSITION) || others.contains("row_index"));
  }

  /** Of the first column after the table's own. */
  int extrasIndex() {
    return stored.size();
  }

  int positionIndex() {
    return extrasIndex() + (withRowIds ? 2 : 0);
  }

  int rangeIndex() {
    return isFeed ? extrasIndex() + 3 : positionIndex() + (withPositions ? 1 : 0);
  }

  /** See cluster::ScanRequest. */
  Object shape() {
    return shapeOf(stored);
  }

  private static Object shapeOf(DataType type) {
    Map<String, Object> children = new LinkedHashMap<>();
    if (type instanceof UserDefinedType<?> defined) {
      return shapeOf(defined.sqlType());
    } else if (type instanceof StructType struct) {
      for (StructField field : struct.fields()) {
        children.put(field.name(), shapeOf(field.dataType()));
      }
    } else if (type instanceof ArrayType array) {
      children.put("element", shapeOf(array.elementType()));
    } else if (type instanceof MapType map) {
      children.put("key", shapeOf(map.keyType()));
      children.put("value", shapeOf(map.valueType()));
    } else {
      return type instanceof StringType ? "string" : type.typeName();
    }
    return Map.of(type.typeName(), children);
  }
}
