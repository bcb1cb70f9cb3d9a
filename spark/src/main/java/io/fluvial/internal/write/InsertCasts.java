package io.fluvial.internal.write;

import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Scala;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * An INSERT under Delta casts whatever can be cast, such as '2025-01-31' for a date, where Spark
 * alone would refuse. This adds those casts to the query, and leaves all the rest to Spark.
 */
record InsertCasts(SparkSession spark) {
  /** Spark turns the statement into a write in the round after its query is resolved. */
  LogicalPlan ofStatement(LogicalPlan node) {
    if (!(node instanceof InsertIntoStatement insert && isOurs(insert.table())
          && insert.query().resolved())) {
      return node;
    }
    StructType table = insert.table().schema();
    List<String> names = insert.byName() ? List.of(insert.query().schema().fieldNames())
                                         : destinations(insert, table);
    LogicalPlan query = withCasts(insert.query(), table, names, insert.byName());
    return query == insert.query() ? node : node.withNewChildren(Scala.seq(List.of(query)));
  }

  /** REPLACE WHERE and DataFrames make writes at once, so this runs before resolution. */
  LogicalPlan ofWrite(LogicalPlan node) {
    if (TargetColumns.optionsOfPlainWrite(node) == null || node.resolved()) {
      return node;
    }
    V2WriteCommand write = (V2WriteCommand) node;
    LogicalPlan target = TargetColumns.lookedUp(spark, (LogicalPlan) write.table());
    if (!isOurs(target)) {
      return node;
    }
    LogicalPlan known = write.query().resolved()
        ? write.query()
        : spark.sessionState().analyzer().execute(write.query());
    if (!known.resolved()) {
      return node;
    }
    StructType table = target.schema();
    List<String> names = List.of((write.isByName() ? known.schema() : table).fieldNames());
    LogicalPlan query = withCasts(known, table, names, write.isByName());
    return query == known ? node : (LogicalPlan) write.withNewQuery(query);
  }

  /** The table's columns that those of a query go to by position. */
  static List<String> destinations(InsertIntoStatement insert, StructType table) {
    return insert.userSpecifiedCols().isEmpty()
        ? Arrays.stream(table.fieldNames()).filter(name -> !isStatic(insert, name)).toList()
        : Scala.toJava(insert.userSpecifiedCols());
  }

  private static boolean isOurs(LogicalPlan target) {
    return target instanceof DataSourceV2Relation relation
        && relation.table() instanceof FluvialTable;
  }

  private static boolean isStatic(InsertIntoStatement insert, String column) {
    return Scala.toJava(insert.partitionSpec())
        .stream()
        .anyMatch(part -> part._1().equalsIgnoreCase(column) && part._2().isDefined());
  }

  /** {@code names} are the table's columns that the query's go to, in order. */
  private LogicalPlan withCasts(
      LogicalPlan query, StructType table, List<String> names, boolean isByName) {
    SQLConf conf = spark.sessionState().conf();
    if (!conf.storeAssignmentPolicy().toString().equals("ANSI")) {
      return query;
    }
    List<Attribute> given = Scala.toJava(query.output());
    List<NamedExpression> columns = new ArrayList<>(given);
    for (int index = 0; index < Math.min(given.size(), names.size()); index++) {
      Attribute value = given.get(index);
      DataType from = value.dataType();
      DataType type = field(table, names.get(index))
                          .map(column -> storable(from, column.dataType(), isByName))
                          .orElse(from);
      if (!type.equals(from)) {
        Cast cast =
            new Cast(value, type, Option.apply(conf.sessionLocalTimeZone()), EvalMode.ANSI());
        columns.set(
            index,
            new Alias(
                cast, value.name(), NamedExpression.newExprId(), Scala.seq(List.of()),
                Option.empty(), Scala.seq(List.of())));
      }
    }
    return columns.equals(given) ? query : new Project(Scala.seq(columns), query);
  }

  /** {@code from}, with the parts that Spark would not store in {@code to} changed to those. */
  private static DataType storable(DataType from, DataType to, boolean isByName) {
    if (from instanceof StructType given && to instanceof StructType wanted) {
      return storableFields(given, wanted, isByName);
    }
    if (from instanceof ArrayType given && to instanceof ArrayType wanted) {
      return new ArrayType(
          storable(given.elementType(), wanted.elementType(), isByName), given.containsNull());
    }
    if (from instanceof MapType given && to instanceof MapType wanted) {
      return new MapType(
          storable(given.keyType(), wanted.keyType(), isByName),
          storable(given.valueType(), wanted.valueType(), isByName), given.valueContainsNull());
    }
    return !Cast.canANSIStoreAssign(from, to) && Cast.canAnsiCast(from, to) ? to : from;
  }

  /** By position they take the table's names, since Spark matches a column list's by name. */
  private static StructType storableFields(StructType from, StructType to, boolean isByName) {
    if (!isByName && from.size() != to.size()) {
      return from;
    }
    StructField[] fields = from.fields().clone();
    for (int index = 0; index < fields.length; index++) {
      StructField given = fields[index];
      StructField wanted = isByName ? field(to, given.name()).orElse(given) : to.apply(index);
      fields[index] = new StructField(
          wanted.name(), storable(given.dataType(), wanted.dataType(), isByName), given.nullable(),
          given.metadata());
    }
    return new StructType(fields);
  }

  private static Optional<StructField> field(StructType struct, String name) {
    return Arrays.stream(struct.fields())
        .filter(field -> field.name().equalsIgnoreCase(name))
        .findFirst();
  }
}
