package io.fluvial.internal.read;

import static org.apache.spark.sql.types.DataTypes.LongType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.TimestampType;

import io.fluvial.internal.table.Snapshot;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The columns that say where a row is. */
final class MetadataColumns {
  /** Delta's struct of them. */
  static final String STRUCT = "_metadata";
  /** Where Spark keeps the name of a metadata column that it had to rename. */
  private static final String OWN_NAME = "__metadata_col";

  private record Described(
      String name, DataType dataType, boolean isNullable, String comment, String metadataInJSON)
      implements MetadataColumn {
    Described(String name, DataType type, String comment) {
      this(name, type, false, comment, null);
    }
  }

  private MetadataColumns() {}

  static MetadataColumn[] of(Snapshot snapshot) {
    List<MetadataColumn> columns = new ArrayList<>(List.of(
        new Described(Scans.FILE, StringType, "The row's file"),
        new Described(Scans.FILE_NUMBER, LongType, "The file's number, within one query"),
        new Described(Scans.POSITION, LongType, "The row's position in its file")));
    StructType struct = new StructType()
                            .add("file_path", StringType, false)
                            .add("file_name", StringType, false)
                            .add("file_size", LongType, false)
                            .add("file_block_start", LongType, false)
                            .add("file_block_length", LongType, false)
                            .add("file_modification_time", TimestampType, false)
                            .add("row_index", LongType, false);
    if (tracksRows(snapshot)) {
      columns.add(new Described(Scans.ROW_ID, LongType, true, "The row's id", keptByUpdate(true)));
      columns.add(new Described(
          Scans.ROW_COMMIT_VERSION, LongType, true, "The version that last changed the row",
          keptByUpdate(false)));
      struct = struct.add("row_id", LongType)
                   .add("base_row_id", LongType)
                   .add("default_row_commit_version", LongType)
                   .add("row_commit_version", LongType);
    }
    columns.add(new Described(STRUCT, struct, "The row's file and position"));
    return columns.toArray(MetadataColumn[] ::new);
  }

  static String ownNameOf(StructField field) {
    return field.metadata().contains(OWN_NAME) ? field.metadata().getString(OWN_NAME)
                                               : field.name();
  }

  private static boolean tracksRows(Snapshot snapshot) {
    return Boolean.parseBoolean(snapshot.properties().get("delta.enableRowTracking"))
        && snapshot.protocol()
               .path("writerFeatures")
               .valueStream()
               .anyMatch(feature -> feature.asText().equals("rowTracking"));
  }

  private static String keptByUpdate(boolean isKept) {
    return new MetadataBuilder()
        .putBoolean(MetadataColumn.PRESERVE_ON_UPDATE, isKept)
        .putBoolean(MetadataColumn.PRESERVE_ON_REINSERT, isKept)
        .build()
        .json();
  }
}
