package io.fluvial.tables;

import io.fluvial.internal.engine.Errors;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;

/** A column for {@link DeltaTableBuilder#addColumn(StructField)}. */
public final class DeltaColumnBuilder {
  private final SparkSession spark;
  private final String name;
  private final MetadataBuilder metadata = new MetadataBuilder();
  private DataType type;
  private boolean isNullable = true;

  DeltaColumnBuilder(SparkSession spark, String name) {
    this.spark = spark;
    this.name = name;
  }

  public DeltaColumnBuilder dataType(String dataType) {
    try {
      return dataType(spark.sessionState().sqlParser().parseDataType(dataType));
    } catch (ParseException error) {
      throw Errors.sneaky(error);
    }
  }

  public DeltaColumnBuilder dataType(DataType dataType) {
    type = dataType;
    return this;
  }

  public DeltaColumnBuilder nullable(boolean nullable) {
    isNullable = nullable;
    return this;
  }

  public DeltaColumnBuilder comment(String comment) {
    metadata.putString("comment", comment);
    return this;
  }

  public DeltaColumnBuilder generatedAlwaysAs(String expr) {
    metadata.putString("delta.generationExpression", expr);
    return this;
  }

  public DeltaColumnBuilder generatedAlwaysAsIdentity() {
    return generatedAlwaysAsIdentity(1, 1);
  }

  public DeltaColumnBuilder generatedAlwaysAsIdentity(long start, long step) {
    return identity(start, step, /* allowsExplicitValues= */ false);
  }

  public DeltaColumnBuilder generatedByDefaultAsIdentity() {
    return generatedByDefaultAsIdentity(1, 1);
  }

  public DeltaColumnBuilder generatedByDefaultAsIdentity(long start, long step) {
    return identity(start, step, /* allowsExplicitValues= */ true);
  }

  /** Its rules are checked when the table is created. */
  public StructField build() {
    if (type == null) {
      throw Errors.invalid("the column '%s' has no type. Call dataType first.", name);
    }
    return new StructField(name, type, isNullable, metadata.build());
  }

  private DeltaColumnBuilder identity(long start, long step, boolean allowsExplicitValues) {
    metadata.putLong("delta.identity.start", start)
        .putLong("delta.identity.step", step)
        .putBoolean("delta.identity.allowExplicitInsert", allowsExplicitValues);
    return this;
  }
}
