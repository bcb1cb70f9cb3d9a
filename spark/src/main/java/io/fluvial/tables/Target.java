package io.fluvial.tables;

import io.fluvial.internal.arrow.Rows;
import io.fluvial.internal.catalog.TableNames;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.Statements;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Scala;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.AliasIdentifier;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Option;

/**
 * The table behind a DeltaTable, as plans and statements need it.
 *
 * @param relation shared by its aliases, so that a Column of one serves in all
 * @param qualifier the names that may stand before its columns
 */
record Target(
    SparkSession spark, AtomicReference<DataSourceV2Relation> relation, List<String> qualifier) {
  static Target at(
      org.apache.spark.sql.SparkSession session, String path, Map<String, String> hadoopConf) {
    for (String key : hadoopConf.keySet()) {
      if (!key.startsWith("fs.") && !key.startsWith("dfs.")) {
        throw Errors.invalid(
            "'%s' is no setting of a file system. Give only fs.* and dfs.* keys.", key);
      }
    }
    SparkSession spark = Arguments.classic(session);
    return of(FluvialTable.latest(spark, logAt(spark, path, hadoopConf)), List.of());
  }

  static Target named(org.apache.spark.sql.SparkSession session, String name) {
    SparkSession spark = Arguments.classic(session);
    return of(TableNames.resolve(spark, name), TableNames.parts(spark, name));
  }

  static Target of(FluvialTable table, List<String> qualifier) {
    return new Target(table.spark(), new AtomicReference<>(relationOf(table)), qualifier);
  }

  static Log logAt(SparkSession spark, String path, Map<String, String> hadoopConf) {
    return Log.at(spark, TableLocation.of(spark, path, hadoopConf));
  }

  Log log() {
    return ((FluvialTable) relation.get().table()).log();
  }

  Target as(String alias) {
    return new Target(spark, relation, List.of(alias));
  }

  /** With the columns that the table has now. */
  LogicalPlan plan() {
    LogicalPlan current = relation.updateAndGet(this::refreshed);
    if (qualifier.isEmpty()) {
      return current;
    }
    int last = qualifier.size() - 1;
    return new SubqueryAlias(
        new AliasIdentifier(qualifier.get(last), Scala.seq(qualifier.subList(0, last))), current);
  }

  Dataset<Row> frame() {
    return Dataset.ofRows(spark, plan());
  }

  Dataset<Row> frameOf(Rows rows) {
    return Dataset.ofRows(
        spark,
        new LocalRelation(
            Scala.seq(Scala.toJava(DataTypeUtils.toAttributes(rows.schema()))),
            Scala.seq(rows.rows()), false, Option.empty()));
  }

  /** Runs the statement that has the table between these two parts. */
  Dataset<Row> run(String before, String after) {
    return frameOf(Statements.run(spark, before + " target " + after, Map.of("target", log())));
  }

  /** Columns that the caller has taken from toDF() stay valid while the schema does. */
  private DataSourceV2Relation refreshed(DataSourceV2Relation old) {
    FluvialTable known = (FluvialTable) old.table();
    DataSourceV2Relation fresh = relationOf(new FluvialTable(
        spark, known.name(), known.log().latest(), false, false, known.catalogProperties()));
    return fresh.schema().equals(old.schema())
        ? new DataSourceV2Relation(
              fresh.table(), old.output(), Option.empty(), Option.empty(), fresh.options(),
              Option.empty())
        : fresh;
  }

  private static DataSourceV2Relation relationOf(FluvialTable table) {
    return DataSourceV2Relation.create(table, Option.empty(), Option.empty());
  }
}
