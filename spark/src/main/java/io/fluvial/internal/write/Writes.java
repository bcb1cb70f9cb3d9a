package io.fluvial.internal.write;

import io.fluvial.exceptions.UnsupportedFeatureException;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SessionZone;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.QueryScope;
import io.fluvial.internal.table.Schemas;
import io.fluvial.internal.table.Snapshot;
import java.util.Arrays;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The way in to writing. */
public final class Writes {
  private Writes() {}

  /** The columns that Spark aligns a query with. Their metadata has the defaults. */
  public static Column[] columns(Snapshot snapshot) {
    return columns(snapshot.storedSchema());
  }

  public static WriteBuilder builder(FluvialTable table, LogicalWriteInfo info) {
    if (EpochWrite.isOfStream(table.spark(), info)) {
      return EpochWrite.builder(table.log(), info);
    }
    WriterOptions options = new WriterOptions(table.spark(), info.options());
    QueryScope scope = QueryScope.current();
    return new ChangeBuilder(
        new Destination(
            table.spark(), table.log(), table.pinForChange(scope), scope, options.commit()),
        options, info.schema());
  }

  /** The engine computes generated columns in UTC, where Spark would in the session's zone. */
  public static void requireFormulasFreeOfZone(SparkSession spark, StructType stored) {
    for (StructField field : stored.fields()) {
      if (field.metadata().contains(Schemas.FORMULA) && !SessionZone.isUtc(spark)) {
        String formula = field.metadata().getString(Schemas.FORMULA);
        try {
          SessionZone.stored(spark, formula, stored, field.dataType());
        } catch (UnsupportedFeatureException dependent) {
          throw Errors.unsupported(
              "the generated column '%s' is %s, which depends on the time zone, and Fluvial "
                  + "computes it in UTC. Set spark.sql.session.timeZone to UTC for this write.",
              field.name(), formula);
        }
      }
    }
  }

  static Column[] columns(StructType stored) {
    StructField[] fields =
        Arrays.stream(stored.fields()).map(Writes::nullableIfComputed).toArray(StructField[] ::new);
    return CatalogV2Util.structTypeToV2Columns(
        Schemas.withoutDeltaMetadata(new StructType(fields)));
  }

  /** Spark gives a null for a column that a statement leaves out, and the engine fills it in. */
  private static StructField nullableIfComputed(StructField field) {
    return new StructField(
        field.name(), field.dataType(), field.nullable() || Schemas.isComputed(field),
        field.metadata());
  }
}
