package io.fluvial.internal.write;

import io.fluvial.internal.arrow.RowBatcher;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Schemas;
import java.util.Arrays;
import java.util.Locale;
import java.util.Set;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * A query's columns, as a table would get them: all nullable, since a query that happens to have no
 * nulls promises nothing of the next, and without the rules of the tables that they came from.
 */
final class IncomingSchema {
  private static final Set<String> FOREIGN_KEYS = Set.of(
      "CURRENT_DEFAULT", "EXISTS_DEFAULT", "GENERATION_EXPRESSION", "identity.start",
      "identity.step", "identity.allowExplicitInsert");

  private final boolean allowsCollations;

  private IncomingSchema(boolean allowsCollations) {
    this.allowsCollations = allowsCollations;
  }

  /** Rows that are aligned with a table have its collations, which the engine judges. */
  static StructType of(StructType rows, boolean isAligned) {
    if (rows.isEmpty()) {
      throw Errors.of(Errors.INVALID_SCHEMA, "the rows have no column. Select at least one.");
    }
    new RowBatcher(rows).close(); // It refuses the types that Delta lacks.
    return new IncomingSchema(isAligned).fields(rows, "");
  }

  private StructType fields(StructType struct, String prefix) {
    return new StructType(Arrays.stream(struct.fields())
                              .map(
                                  field
                                  -> new StructField(
                                      field.name(), type(field.dataType(), prefix + field.name()),
                                      true, ownMetadata(field.metadata())))
                              .toArray(StructField[] ::new));
  }

  private DataType type(DataType type, String path) {
    if (type instanceof StructType struct) {
      return fields(struct, path + ".");
    }
    if (type instanceof ArrayType array) {
      return new ArrayType(type(array.elementType(), path + ".element"), true);
    }
    if (type instanceof MapType map) {
      return new MapType(
          type(map.keyType(), path + ".key"), type(map.valueType(), path + ".value"), true);
    }
    if (type instanceof StringType text && !text.isUTF8BinaryCollation() && !allowsCollations) {
      throw Errors.unsupported(
          "column '%s' is %s, and Fluvial writes no collations. Cast it to STRING.", path,
          type.sql());
    }
    return type;
  }

  private static Metadata ownMetadata(Metadata metadata) {
    MetadataBuilder kept = new MetadataBuilder().withMetadata(metadata);
    for (String key : Scala.toJava(metadata.map().keys())) {
      if (key.equals(Schemas.DECLARED_STRING)) {
        // As in Delta: later rows need not be padded.
        kept.putString(key, metadata.getString(key).replaceAll("\\bchar\\(", "varchar("));
      } else if (
          key.startsWith("__") || key.toLowerCase(Locale.ROOT).startsWith("delta.")
          || FOREIGN_KEYS.contains(key)) {
        kept.remove(key);
      }
    }
    return kept.build();
  }
}
