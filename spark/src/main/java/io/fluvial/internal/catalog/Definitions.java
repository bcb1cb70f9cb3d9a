package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SessionZone;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Schemas;
import io.fluvial.internal.write.NewTable;
import io.fluvial.internal.write.NewTable.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.IdentityColumnSpec;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableCatalogCapability;
import org.apache.spark.sql.connector.catalog.TableInfo;
import org.apache.spark.sql.connector.catalog.constraints.Check;
import org.apache.spark.sql.connector.catalog.constraints.Constraint;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** From Spark's description of a new table to the engine's. */
public final class Definitions {
  /** What a new table may have. */
  public static final Set<TableCatalogCapability> CAPABILITIES = Set.of(
      TableCatalogCapability.SUPPORT_COLUMN_DEFAULT_VALUE,
      TableCatalogCapability.SUPPORT_TABLE_CONSTRAINT,
      TableCatalogCapability.SUPPORTS_CREATE_TABLE_WITH_GENERATED_COLUMNS,
      TableCatalogCapability.SUPPORTS_CREATE_TABLE_WITH_IDENTITY_COLUMNS);

  static final String CONSTRAINT_PREFIX = "delta.constraints.";
  static final String GENERATION = "delta.generationExpression";
  static final String IDENTITY_START = "delta.identity.start";
  private static final String DEFAULT = "CURRENT_DEFAULT";

  private Definitions() {}

  /** The columns of a query do not bring the defaults and formulas of the tables that it reads. */
  static NewTable of(TableInfo info, Statement statement, boolean isOfQuery) {
    StructType schema = new StructType(Arrays.stream(info.columns())
                                           .map(column -> field(column, !isOfQuery))
                                           .toArray(StructField[] ::new));
    if (isOfQuery) {
      schema = Schemas.withoutDeltaMetadata(schema);
    }
    List<String> partitionBy = new ArrayList<>();
    List<String> clusterBy = new ArrayList<>();
    for (Transform transform : info.partitions()) {
      NamedReference[] columns = transform.references();
      if (transform.name().equals("cluster_by")) {
        clusterBy.addAll(paths(columns));
      } else if (transform.name().equals("identity") && columns[0].fieldNames().length == 1) {
        partitionBy.add(columns[0].fieldNames()[0]);
      } else {
        throw Errors.unsupported(
            "a Delta table cannot be partitioned by %s. Partition it by a generated column, or use "
                + "CLUSTER BY.",
            transform.describe());
      }
    }
    Map<String, String> constraints = new TreeMap<>();
    for (Constraint constraint : info.constraints()) {
      constraints.put(constraint.name(), conditionOf(constraint));
    }
    if (info.properties().containsKey(TableCatalog.PROP_COLLATION)) {
      throw Errors.unsupported("a table cannot have a collation. Leave it out.");
    }
    Map<String, String> properties = new TreeMap<>(info.properties());
    properties.keySet().removeIf(
        key
        -> isReserved(key) || key.equals("path") || key.startsWith(TableCatalog.OPTION_PREFIX)
            || isStorage(key));
    return new NewTable(
        statement, CharVarcharUtils.replaceCharVarcharWithStringInSchema(schema).json(),
        partitionBy, clusterBy, properties, constraints,
        info.properties().get(TableCatalog.PROP_COMMENT));
  }

  /** They may be secret, so they stay out of the log. */
  static Map<String, String> storageOptions(TableInfo info) {
    Map<String, String> options = new HashMap<>(info.properties());
    options.keySet().removeIf(key -> !isStorage(key));
    return options;
  }

  static boolean isStorage(String key) {
    return key.matches("(?is)d?fs[.].*");
  }

  static RuntimeException misplacedStorage(Set<String> keys) {
    return Errors.invalid(
        "the storage settings %s may be secret, and only CREATE TABLE with a new name keeps them "
            + "out "
            + "of the table's log. Put them in Spark's Hadoop configuration.",
        keys);
  }

  /** Whether Spark gives the property a meaning of its own. */
  static boolean isReserved(String key) {
    return Scala.toJava(CatalogV2Util.TABLE_RESERVED_PROPERTIES()).contains(key)
        || key.equals(Providers.DECLARED);
  }

  /** With each expression spelled so that the engine reads it as this session does. */
  static NewTable forEngine(SparkSession spark, NewTable table) {
    StructType schema = Schemas.parse(table.schemaJson());
    StructField[] fields = Arrays.stream(schema.fields())
                               .map(field -> withExactExpressions(spark, field, schema))
                               .toArray(StructField[] ::new);
    // SHOW CREATE TABLE lists the constraints among the properties.
    Map<String, String> properties = new TreeMap<>();
    Map<String, String> constraints = new TreeMap<>(table.constraints());
    table.properties().forEach((key, value) -> {
      if (isStorage(key)) {
        throw misplacedStorage(Set.of(key));
      }
      if (key.startsWith(CONSTRAINT_PREFIX)) {
        constraints.put(key.substring(CONSTRAINT_PREFIX.length()), value);
      } else {
        properties.put(key, value);
      }
    });
    constraints.replaceAll(
        (name, condition) -> SessionZone.stored(spark, condition, schema, DataTypes.BooleanType));
    return new NewTable(
        table.statement(), new StructType(fields).json(), table.partitionBy(), table.clusterBy(),
        properties, constraints, table.comment());
  }

  static String conditionOf(Constraint constraint) {
    if (constraint instanceof Check check && check.enforced()) {
      return check.predicateSql();
    }
    throw Errors.unsupported(
        "%s is not supported: Delta tables have only enforced CHECK constraints. Leave it out; "
            + "MERGE keeps rows unique.",
        constraint.toDDL());
  }

  static List<String> paths(NamedReference[] columns) {
    return Arrays.stream(columns)
        .map(column -> SqlText.path(List.of(column.fieldNames())))
        .toList();
  }

  private static StructField field(Column column, boolean withRules) {
    MetadataBuilder metadata = new MetadataBuilder();
    if (column.metadataInJSON() != null) {
      metadata.withMetadata(Metadata.fromJson(column.metadataInJSON()));
    }
    List.of(DEFAULT, "EXISTS_DEFAULT", "GENERATION_EXPRESSION", "identity.start", "identity.step",
            "identity.allowExplicitInsert")
        .forEach(metadata::remove);
    if (column.comment() != null) {
      metadata.putString("comment", column.comment());
    }
    if (withRules && column.defaultValue() != null) {
      metadata.putString(DEFAULT, column.defaultValue().getSql());
    }
    if (withRules && column.generationExpression() != null) {
      metadata.putString(GENERATION, column.generationExpression());
    }
    IdentityColumnSpec identity = column.identityColumnSpec();
    if (withRules && identity != null) {
      metadata.putLong(IDENTITY_START, identity.getStart())
          .putLong("delta.identity.step", identity.getStep())
          .putBoolean("delta.identity.allowExplicitInsert", identity.isAllowExplicitInsert());
    }
    return new StructField(column.name(), column.dataType(), column.nullable(), metadata.build());
  }

  private static StructField withExactExpressions(
      SparkSession spark, StructField field, StructType schema) {
    Metadata given = field.metadata();
    MetadataBuilder metadata = new MetadataBuilder().withMetadata(given);
    if (given.contains(DEFAULT)) {
      metadata.putString(
          DEFAULT, SessionZone.defaultValue(spark, given.getString(DEFAULT), field.dataType()));
    }
    if (given.contains(GENERATION)) {
      metadata.putString(
          GENERATION,
          SessionZone.stored(spark, given.getString(GENERATION), schema, field.dataType()));
    }
    return new StructField(field.name(), field.dataType(), field.nullable(), metadata.build());
  }
}
