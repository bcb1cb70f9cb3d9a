package io.fluvial.tables;

import io.fluvial.internal.catalog.TableCreator;
import io.fluvial.internal.catalog.TableNames;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.write.NewTable;
import io.fluvial.internal.write.NewTable.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A CREATE or REPLACE TABLE. It needs a name, a location or both. */
public final class DeltaTableBuilder {
  private final SparkSession spark;
  private final Statement statement;
  private final List<StructField> columns = new ArrayList<>();
  private final Map<String, String> properties = new LinkedHashMap<>();
  private List<String> partitionColumns = List.of();
  private List<String> clusteringColumns = List.of();
  private String name;
  private String path;
  private String description;

  DeltaTableBuilder(SparkSession spark, Statement statement) {
    this.spark = spark;
    this.statement = statement;
  }

  public DeltaTableBuilder tableName(String identifier) {
    name = identifier;
    return this;
  }

  public DeltaTableBuilder comment(String comment) {
    description = comment;
    return this;
  }

  public DeltaTableBuilder location(String location) {
    path = location;
    return this;
  }

  public DeltaTableBuilder addColumn(String colName, String dataType) {
    return addColumn(colName, dataType, true);
  }

  public DeltaTableBuilder addColumn(String colName, DataType dataType) {
    return addColumn(colName, dataType, true);
  }

  public DeltaTableBuilder addColumn(String colName, String dataType, boolean nullable) {
    return addColumn(
        new DeltaColumnBuilder(spark, colName).dataType(dataType).nullable(nullable).build());
  }

  public DeltaTableBuilder addColumn(String colName, DataType dataType, boolean nullable) {
    return addColumn(
        new DeltaColumnBuilder(spark, colName).dataType(dataType).nullable(nullable).build());
  }

  public DeltaTableBuilder addColumn(StructField col) {
    columns.add(col);
    return this;
  }

  public DeltaTableBuilder addColumns(StructType cols) {
    columns.addAll(List.of(cols.fields()));
    return this;
  }

  public DeltaTableBuilder partitionedBy(String... colNames) {
    partitionColumns = List.of(colNames);
    return this;
  }

  public DeltaTableBuilder clusterBy(String... colNames) {
    clusteringColumns = Arrays.stream(colNames).map(SqlText::column).toList();
    return this;
  }

  public DeltaTableBuilder property(String key, String value) {
    properties.put(key, value);
    return this;
  }

  public DeltaTable execute() {
    if (name == null && path == null) {
      throw Errors.invalid(
          "the table has neither a name nor a location. Call tableName or location.");
    }
    StructType schema = CharVarcharUtils.replaceCharVarcharWithStringInSchema(
        new StructType(columns.toArray(StructField[] ::new)));
    NewTable table = new NewTable(
        statement, schema.json(), partitionColumns, clusteringColumns, properties, Map.of(),
        description);
    return new DeltaTable(Target.of(
        TableCreator.create(spark, name, path, table),
        name == null ? List.of() : TableNames.parts(spark, name)));
  }
}
