package io.fluvial.internal.table;

import java.util.Arrays;
import org.apache.spark.sql.catalyst.parser.CatalystSqlParser$;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Delta writes a schema in Spark's own JSON. */
public final class Schemas {
  public static final String FORMULA = "delta.generationExpression";
  public static final String DECLARED_STRING = "__CHAR_VARCHAR_TYPE_STRING";
  private static final String PHYSICAL_NAME = "delta.columnMapping.physicalName";

  private Schemas() {}

  public static StructType parse(String json) {
    return new StructType(Arrays.stream(((StructType) DataType.fromJson(json)).fields())
                              .map(Schemas::withCurrentDeclaration)
                              .toArray(StructField[] ::new));
  }

  /** Whether it is a generated or an identity column. */
  public static boolean isComputed(StructField stored) {
    return stored.metadata().contains(FORMULA)
        || stored.metadata().contains("delta.identity.start");
  }

  public static StructType withoutDeltaMetadata(StructType schema) {
    return new StructType(Arrays.stream(schema.fields())
                              .map(
                                  field
                                  -> new StructField(
                                      field.name(), withoutDeltaMetadata(field.dataType()),
                                      field.nullable(), withoutDeltaKeys(field.metadata())))
                              .toArray(StructField[] ::new));
  }

  /** Whether a query that was analysed against {@code old} means the same with {@code now}. */
  public static boolean stillReads(DataType old, DataType now) {
    if (old instanceof StructType before && now instanceof StructType after) {
      return Arrays.stream(before.fields())
          .allMatch(
              field
              -> after.getFieldIndex(field.name()).isDefined()
                  && stillReads(field, after.apply(field.name())));
    }
    if (old instanceof ArrayType before && now instanceof ArrayType after) {
      return (before.containsNull() || !after.containsNull())
          && stillReads(before.elementType(), after.elementType());
    }
    if (old instanceof MapType before && now instanceof MapType after) {
      return (before.valueContainsNull() || !after.valueContainsNull())
          && stillReads(before.keyType(), after.keyType())
          && stillReads(before.valueType(), after.valueType());
    }
    return old.equals(now);
  }

  /**
   * A column with CHAR or VARCHAR inside has its whole type as declared in its metadata. Spark
   * builds the values anew by that as it pads or checks them, and would drop a field that came
   * later.
   */
  private static StructField withCurrentDeclaration(StructField column) {
    if (column.dataType() instanceof StringType || !column.metadata().contains(DECLARED_STRING)) {
      return column;
    }
    ParserInterface parser = CatalystSqlParser$.MODULE$;
    DataType declared;
    try {
      declared = parser.parseDataType(column.metadata().getString(DECLARED_STRING));
    } catch (ParseException unreadable) {
      return column; // Spark reports it if a query needs it.
    }
    DataType current = withLengths(column.dataType(), declared);
    if (DataType.equalsIgnoreNullability(current, declared)) {
      return column;
    }
    Metadata metadata = new MetadataBuilder()
                            .withMetadata(column.metadata())
                            .putString(DECLARED_STRING, current.sql())
                            .build();
    return new StructField(column.name(), column.dataType(), column.nullable(), metadata);
  }

  /** Fields go by name. */
  private static DataType withLengths(DataType type, DataType declared) {
    if (type instanceof StructType struct) {
      StructType result = new StructType();
      for (StructField field : struct.fields()) {
        DataType known =
            declared instanceof StructType old && old.getFieldIndex(field.name()).isDefined()
            ? old.apply(field.name()).dataType()
            : field.dataType();
        result = result.add(field.name(), withLengths(field.dataType(), known));
      }
      return result;
    }
    if (type instanceof ArrayType array && declared instanceof ArrayType old) {
      return new ArrayType(withLengths(array.elementType(), old.elementType()), true);
    }
    if (type instanceof MapType map && declared instanceof MapType old) {
      return new MapType(
          withLengths(map.keyType(), old.keyType()), withLengths(map.valueType(), old.valueType()),
          true);
    }
    return type instanceof StringType && declared instanceof StringType ? declared : type;
  }

  private static boolean stillReads(StructField old, StructField now) {
    return (old.nullable() || !now.nullable()) && physicalName(old).equals(physicalName(now))
        && stillReads(old.dataType(), now.dataType());
  }

  private static String physicalName(StructField field) {
    Metadata metadata = field.metadata();
    return metadata.contains(PHYSICAL_NAME) ? metadata.getString(PHYSICAL_NAME) : field.name();
  }

  private static DataType withoutDeltaMetadata(DataType type) {
    if (type instanceof StructType struct) {
      return withoutDeltaMetadata(struct);
    }
    if (type instanceof ArrayType array) {
      return new ArrayType(withoutDeltaMetadata(array.elementType()), array.containsNull());
    }
    if (type instanceof MapType map) {
      return new MapType(
          withoutDeltaMetadata(map.keyType()), withoutDeltaMetadata(map.valueType()),
          map.valueContainsNull());
    }
    return type;
  }

  private static Metadata withoutDeltaKeys(Metadata metadata) {
    MetadataBuilder kept = new MetadataBuilder().withMetadata(metadata);
    for (String key : Scala.toJava(metadata.map().keys())) {
      if (key.startsWith("delta.")) {
        kept.remove(key);
      }
    }
    return kept.build();
  }
}
