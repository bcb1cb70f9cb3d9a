package io.fluvial.tables;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.rows.RowOperations;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.write.NewTable.Statement;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * A table, with the methods of Delta's class of this name. Each call works on the newest version.
 * Conditions and values that are given as text are Spark SQL.
 *
 * <p>Threads may share it. A closure may capture it, but only the driver can use it.
 */
public final class DeltaTable implements Serializable {
  private static final long serialVersionUID = 1L;

  private final transient Target target;

  DeltaTable(Target target) {
    this.target = target;
  }

  public static DeltaTable forPath(String path) {
    return forPath(SparkSession.active(), path);
  }

  public static DeltaTable forPath(SparkSession sparkSession, String path) {
    return forPath(sparkSession, path, Map.<String, String>of());
  }

  /** {@code hadoopConf} has {@code fs.*} and {@code dfs.*} settings for this table alone. */
  public static DeltaTable forPath(
      SparkSession sparkSession, String path, Map<String, String> hadoopConf) {
    return new DeltaTable(Target.at(sparkSession, path, hadoopConf));
  }

  public static DeltaTable forPath(
      SparkSession sparkSession, String path, scala.collection.Map<String, String> hadoopConf) {
    return forPath(sparkSession, path, Arguments.fromScala(hadoopConf));
  }

  public static DeltaTable forName(String tableOrViewName) {
    return forName(SparkSession.active(), tableOrViewName);
  }

  public static DeltaTable forName(SparkSession sparkSession, String tableName) {
    return new DeltaTable(Target.named(sparkSession, tableName));
  }

  public static boolean isDeltaTable(String identifier) {
    return isDeltaTable(SparkSession.active(), identifier);
  }

  /** Whether there is a table at this path. */
  public static boolean isDeltaTable(SparkSession sparkSession, String identifier) {
    return Target.logAt(Arguments.classic(sparkSession), identifier, Map.of()).exists();
  }

  /** {@code identifier} is {@code parquet.`PATH`} or the name of a Parquet table. */
  public static DeltaTable convertToDelta(SparkSession spark, String identifier) {
    return convertToDelta(spark, identifier, new StructType());
  }

  public static DeltaTable convertToDelta(
      SparkSession spark, String identifier, String partitionSchema) {
    return convertToDelta(spark, identifier, StructType.fromDDL(partitionSchema));
  }

  public static DeltaTable convertToDelta(
      SparkSession spark, String identifier, StructType partitionSchema) {
    return new DeltaTable(Copies.convert(Arguments.classic(spark), identifier, partitionSchema));
  }

  public static DeltaTableBuilder create() {
    return create(SparkSession.active());
  }

  public static DeltaTableBuilder create(SparkSession spark) {
    return new DeltaTableBuilder(Arguments.classic(spark), Statement.CREATE);
  }

  public static DeltaTableBuilder createIfNotExists() {
    return createIfNotExists(SparkSession.active());
  }

  public static DeltaTableBuilder createIfNotExists(SparkSession spark) {
    return new DeltaTableBuilder(Arguments.classic(spark), Statement.CREATE_IF_NOT_EXISTS);
  }

  public static DeltaTableBuilder replace() {
    return replace(SparkSession.active());
  }

  public static DeltaTableBuilder replace(SparkSession spark) {
    return new DeltaTableBuilder(Arguments.classic(spark), Statement.REPLACE);
  }

  public static DeltaTableBuilder createOrReplace() {
    return createOrReplace(SparkSession.active());
  }

  public static DeltaTableBuilder createOrReplace(SparkSession spark) {
    return new DeltaTableBuilder(Arguments.classic(spark), Statement.CREATE_OR_REPLACE);
  }

  public static DeltaColumnBuilder columnBuilder(String colName) {
    return columnBuilder(SparkSession.active(), colName);
  }

  public static DeltaColumnBuilder columnBuilder(SparkSession spark, String colName) {
    return new DeltaColumnBuilder(Arguments.classic(spark), colName);
  }

  public DeltaTable as(String alias) {
    return new DeltaTable(target().as(alias));
  }

  public DeltaTable alias(String alias) {
    return as(alias);
  }

  public Dataset<Row> toDF() {
    return target().frame();
  }

  /** Newest first. */
  public Dataset<Row> history() {
    return target().run("DESCRIBE HISTORY", "");
  }

  public Dataset<Row> history(int limit) {
    return target().run("DESCRIBE HISTORY", "LIMIT " + limit);
  }

  public Dataset<Row> detail() {
    return target().run("DESCRIBE DETAIL", "");
  }

  /** Deletes the files that no version within the table's retention needs. */
  public Dataset<Row> vacuum() {
    return vacuumWith("");
  }

  public Dataset<Row> vacuum(double retentionHours) {
    if (!Double.isFinite(retentionHours) || retentionHours < 0) {
      throw Errors.invalid("the retention is %s hours. Give 0 or more.", retentionHours);
    }
    return vacuumWith("RETAIN " + BigDecimal.valueOf(retentionHours).toPlainString() + " HOURS");
  }

  /** The only mode is "symlink_format_manifest". */
  public void generate(String mode) {
    if (!mode.equalsIgnoreCase("symlink_format_manifest")) {
      throw Errors.invalid("cannot generate '%s'. The only mode is symlink_format_manifest.", mode);
    }
    target().run("GENERATE symlink_format_manifest FOR TABLE", "");
  }

  public void delete() {
    delete(functions.lit(true));
  }

  public void delete(String condition) {
    delete(functions.expr(condition));
  }

  public void delete(Column condition) {
    var spark = target().spark();
    RowOperations.run(spark, new DeleteFromTable(target.plan(), spark.expression(condition)));
  }

  public void update(Map<String, Column> set) {
    update(functions.lit(true), set);
  }

  public void update(scala.collection.Map<String, Column> set) {
    update(Arguments.fromScala(set));
  }

  public void update(Column condition, Map<String, Column> set) {
    var spark = target().spark();
    RowOperations.run(
        spark,
        new UpdateTable(
            target.plan(), Scala.seq(Arguments.assignments(spark, set)),
            Option.apply(spark.expression(condition))));
  }

  public void update(Column condition, scala.collection.Map<String, Column> set) {
    update(condition, Arguments.fromScala(set));
  }

  public void updateExpr(Map<String, String> set) {
    update(Arguments.columns(set));
  }

  public void updateExpr(scala.collection.Map<String, String> set) {
    updateExpr(Arguments.fromScala(set));
  }

  public void updateExpr(String condition, Map<String, String> set) {
    update(functions.expr(condition), Arguments.columns(set));
  }

  public void updateExpr(String condition, scala.collection.Map<String, String> set) {
    updateExpr(condition, Arguments.fromScala(set));
  }

  public DeltaMergeBuilder merge(Dataset<Row> source, String condition) {
    return merge(source, functions.expr(condition));
  }

  public DeltaMergeBuilder merge(Dataset<Row> source, Column condition) {
    return new DeltaMergeBuilder(target(), source, condition, List.of(), false);
  }

  public DeltaOptimizeBuilder optimize() {
    return new DeltaOptimizeBuilder(target());
  }

  public Dataset<Row> restoreToVersion(long version) {
    return target().run("RESTORE", "TO VERSION AS OF " + version);
  }

  /** A time without a zone is in the session's. */
  public Dataset<Row> restoreToTimestamp(String timestamp) {
    return target().run("RESTORE", "TO TIMESTAMP AS OF " + SqlText.string(timestamp));
  }

  public void upgradeTableProtocol(int readerVersion, int writerVersion) {
    setProperties(Map.of(
        "delta.minReaderVersion", Integer.toString(readerVersion), "delta.minWriterVersion",
        Integer.toString(writerVersion)));
  }

  public void addFeatureSupport(String featureName) {
    setProperties(Map.of("delta.feature." + featureName, "supported"));
  }

  public void dropFeatureSupport(String featureName) {
    dropFeatureSupport(featureName, false);
  }

  public void dropFeatureSupport(String featureName, boolean truncateHistory) {
    target().run(
        "ALTER TABLE",
        "DROP FEATURE " + SqlText.name(featureName) + (truncateHistory ? " TRUNCATE HISTORY" : ""));
  }

  /** {@code target} is an absolute path or a name. Only shallow clones are made. */
  public DeltaTable clone(String target, boolean isShallow) {
    return clone(target, isShallow, false);
  }

  public DeltaTable clone(String target, boolean isShallow, boolean replace) {
    return clone(target, isShallow, replace, Map.<String, String>of());
  }

  public DeltaTable clone(
      String target, boolean isShallow, boolean replace, Map<String, String> properties) {
    return new DeltaTable(Copies.clone(target(), "", target, isShallow, replace, properties));
  }

  public DeltaTable clone(
      String target, boolean isShallow, boolean replace,
      scala.collection.Map<String, String> properties) {
    return clone(target, isShallow, replace, Arguments.fromScala(properties));
  }

  public DeltaTable cloneAtVersion(long version, String target, boolean isShallow) {
    return cloneAtVersion(version, target, isShallow, false);
  }

  public DeltaTable cloneAtVersion(
      long version, String target, boolean isShallow, boolean replace) {
    return cloneAtVersion(version, target, isShallow, replace, Map.<String, String>of());
  }

  public DeltaTable cloneAtVersion(
      long version, String target, boolean isShallow, boolean replace,
      Map<String, String> properties) {
    return new DeltaTable(
        Copies.clone(target(), "VERSION AS OF " + version, target, isShallow, replace, properties));
  }

  public DeltaTable cloneAtVersion(
      long version, String target, boolean isShallow, boolean replace,
      scala.collection.Map<String, String> properties) {
    return cloneAtVersion(version, target, isShallow, replace, Arguments.fromScala(properties));
  }

  public DeltaTable cloneAtTimestamp(String timestamp, String target, boolean isShallow) {
    return cloneAtTimestamp(timestamp, target, isShallow, false);
  }

  public DeltaTable cloneAtTimestamp(
      String timestamp, String target, boolean isShallow, boolean replace) {
    return cloneAtTimestamp(timestamp, target, isShallow, replace, Map.<String, String>of());
  }

  public DeltaTable cloneAtTimestamp(
      String timestamp, String target, boolean isShallow, boolean replace,
      Map<String, String> properties) {
    return new DeltaTable(Copies.clone(
        target(), "TIMESTAMP AS OF " + SqlText.string(timestamp), target, isShallow, replace,
        properties));
  }

  public DeltaTable cloneAtTimestamp(
      String timestamp, String target, boolean isShallow, boolean replace,
      scala.collection.Map<String, String> properties) {
    return cloneAtTimestamp(timestamp, target, isShallow, replace, Arguments.fromScala(properties));
  }

  private Dataset<Row> vacuumWith(String retention) {
    target().run("VACUUM", retention);
    return target.spark().emptyDataFrame();
  }

  private void setProperties(Map<String, String> properties) {
    target().run("ALTER TABLE", "SET " + SqlText.properties(properties));
  }

  private Target target() {
    if (target == null) {
      throw Errors.invalid("a DeltaTable cannot be used inside a task. Use it on the driver.");
    }
    return target;
  }
}
