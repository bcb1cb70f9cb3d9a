package io.fluvial.internal.sql;

import io.fluvial.internal.table.Scala;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.command.LeafRunnableCommand;
import org.apache.spark.sql.types.StructType;
import scala.Enumeration;
import scala.Function1;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/** A plan that does its work on the driver when Spark runs it, and not before. */
public final class DriverCommand extends LogicalPlan implements LeafRunnableCommand {
  private final String description;
  private final Seq<Attribute> output;
  private final Function<SparkSession, List<InternalRow>> work;

  public DriverCommand(
      String description, StructType schema, Function<SparkSession, List<InternalRow>> work) {
    this.description = description;
    this.output = Scala.seq(Scala.toJava(DataTypeUtils.toAttributes(schema)));
    this.work = work;
  }

  /** One that gives no rows. */
  static DriverCommand of(String description, Runnable work) {
    return new DriverCommand(description, new StructType(), spark -> {
      work.run();
      return List.of();
    });
  }

  @Override
  public Seq<Row> run(org.apache.spark.sql.SparkSession spark) {
    Function1<Object, Object> toRow = CatalystTypeConverters.createToScalaConverter(schema());
    return Scala.seq(
        work.apply((SparkSession) spark).stream().map(row -> (Row) toRow.apply(row)).toList());
  }

  @Override
  public Seq<Attribute> output() {
    return output;
  }

  // The rest is what Scala's compiler writes for a case class with these traits.

  @Override
  public Seq<LogicalPlan> children() {
    return Scala.seq(List.of());
  }

  @Override
  public LogicalPlan withNewChildrenInternal(IndexedSeq<LogicalPlan> children) {
    return this;
  }

  @Override
  public LogicalPlan makeCopy(Object[] arguments) {
    return new DriverCommand(this);
  }

  @Override
  public LogicalPlan clone() {
    return new DriverCommand(this);
  }

  private DriverCommand(DriverCommand original) {
    description = original.description;
    output = original.output;
    work = original.work;
  }

  @Override
  public Statistics stats() {
    return Statistics.DUMMY();
  }

  @Override
  public Seq<Enumeration.Value> nodePatterns() {
    return Scala.seq(List.of(TreePattern.COMMAND()));
  }

  @Override
  public void org$apache$spark$sql$catalyst$plans$logical$Command$_setter_$nodePatterns_$eq(
      Seq<Enumeration.Value> patterns) {}

  @Override
  public int productArity() {
    return 1;
  }

  @Override
  public Object productElement(int index) {
    return description;
  }

  @Override
  public boolean canEqual(Object other) {
    return other == this;
  }
}
