package io.fluvial.internal.sql;

import io.fluvial.internal.catalog.TableNames;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Scans;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Scala;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias$;
import org.apache.spark.sql.catalyst.streaming.StreamingRelationV2;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;

/** The change feed of a table that is named. A catalog is not told a reader's options. */
final class ChangeFeeds {
  private ChangeFeeds() {}

  /** For table_changes(table, start[, end]), where those are versions or times. */
  static LogicalPlan ofCall(List<Expression> arguments, boolean isByPath) {
    if (arguments.size() < 2 || arguments.size() > 3) {
      throw Errors.invalid(
          "table_changes has %d arguments. Give a table, a first version or time, and perhaps a "
              + "last one.",
          arguments.size());
    }
    SparkSession spark = SparkSession.active();
    String table = constant(spark, arguments.get(0), DataTypes.StringType).toString();
    Map<String, String> options = new HashMap<>(Map.of("readChangeFeed", "true"));
    for (int index = 1; index < arguments.size(); index++) {
      String bound = index == 1 ? "starting" : "ending";
      Expression argument = arguments.get(index);
      if (argument.dataType() instanceof IntegralType) {
        options.put(bound + "Version", constant(spark, argument, DataTypes.LongType).toString());
      } else {
        long micros = (Long) constant(spark, argument, DataTypes.TimestampType);
        options.put(bound + "Timestamp", DateTimeUtils.microsToInstant(micros).toString());
      }
    }
    List<String> parts = isByPath ? TableNames.ofPath(table) : TableNames.parts(spark, table);
    return relation(
        spark, TableNames.require(spark, parts).log(), new CaseInsensitiveStringMap(options));
  }

  /** Resolves a table that is read with the option, before Spark gives it the table's columns. */
  static LogicalPlan ofRead(SparkSession spark, UnresolvedRelation read) {
    CaseInsensitiveStringMap options = read.options();
    if (!Scans.wantsChangeFeed(options)) {
      return read;
    }
    return TableNames.find(spark, Scala.toJava(read.multipartIdentifier()))
        .<LogicalPlan>map(address -> {
          DataSourceV2Relation changes = relation(spark, address.log(), options);
          LogicalPlan plan = SubqueryAlias$.MODULE$.apply(
              read.multipartIdentifier(), read.isStreaming() ? streamed(changes) : changes);
          plan.copyTagsFrom(read);
          return plan;
        })
        .orElse(read);
  }

  /** Without a catalog, from which Spark would load the plain table again. */
  private static DataSourceV2Relation relation(
      SparkSession spark, Log log, CaseInsensitiveStringMap options) {
    return DataSourceV2Relation.create(
        Scans.load(spark, log, options), Option.empty(), Option.empty(), options, Option.empty());
  }

  private static LogicalPlan streamed(DataSourceV2Relation changes) {
    return new StreamingRelationV2(
        Option.empty(), changes.table().name(), changes.table(), changes.options(),
        changes.output(), Option.empty(), Option.empty(), Option.empty());
  }

  private static Object constant(SparkSession spark, Expression argument, DataType type) {
    Object value = argument.references().isEmpty()
        ? SessionZone.constant(spark, argument, type).value()
        : null;
    if (value == null) {
      throw Errors.invalid(
          "table_changes cannot take %s. Give a constant that is not null.", argument.sql());
    }
    return value;
  }
}
