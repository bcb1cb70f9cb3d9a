package io.fluvial.internal.rows;

import io.fluvial.internal.table.Scala;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.Tuple2;

/** Builds Spark's expressions and plans, whose Scala constructors have no defaults in Java. */
final class Trees {
  static final Literal TRUE = new Literal(true, DataTypes.BooleanType);
  static final Literal FALSE = new Literal(false, DataTypes.BooleanType);

  private Trees() {}

  static Literal nullOf(DataType type) {
    return new Literal(null, type);
  }

  static Literal number(int value) {
    return new Literal(value, DataTypes.IntegerType);
  }

  static Alias alias(Expression value, String name) {
    return new Alias(
        value, name, NamedExpression.newExprId(), Scala.seq(List.of()),
        Option.apply(Metadata.empty()), Scala.seq(List.of()));
  }

  /** Makes {@code value} what references to {@code attribute} read. */
  static Alias standingFor(Expression value, Attribute attribute) {
    return new Alias(
        value, attribute.name(), attribute.exprId(), attribute.qualifier(), Option.empty(),
        Scala.seq(List.of()));
  }

  static Attribute attribute(String name, DataType type) {
    return alias(nullOf(type), name).toAttribute();
  }

  static Expression all(List<Expression> conditions) {
    return conditions.stream().reduce(And::new).orElse(TRUE);
  }

  static List<Expression> conjuncts(Expression condition) {
    if (!(condition instanceof And and)) {
      return List.of(condition);
    }
    return Stream.concat(conjuncts(and.left()).stream(), conjuncts(and.right()).stream()).toList();
  }

  static Expression firstOf(List<Tuple2<Expression, Expression>> branches, Expression otherwise) {
    return branches.isEmpty() ? otherwise
                              : new CaseWhen(Scala.seq(branches), Option.apply(otherwise));
  }

  static Expression member(Expression struct, int index) {
    return new GetStructField(struct, index, Option.empty());
  }

  static Expression struct(StructType type, List<Expression> values) {
    List<Expression> namesAndValues = new ArrayList<>();
    for (int i = 0; i < type.size(); i++) {
      namesAndValues.add(Literal.create(type.apply(i).name(), DataTypes.StringType));
      namesAndValues.add(values.get(i));
    }
    return new CreateNamedStruct(Scala.seq(namesAndValues));
  }

  static Project project(List<? extends NamedExpression> columns, LogicalPlan child) {
    return new Project(Scala.seq(columns), child);
  }

  /** A table without rows, to resolve names against. */
  static LogicalPlan standIn(List<Attribute> columns) {
    return new LocalRelation(Scala.seq(columns), Scala.seq(List.of()), false, Option.empty());
  }

  static List<Attribute> columnsOf(LogicalPlan plan) {
    return Scala.toJava(plan.output());
  }

  /** As in Delta, the names of columns never differ by letter case alone. -1 if there is none. */
  static int indexOf(StructType type, String name) {
    return IntStream.range(0, type.size())
        .filter(i -> type.apply(i).name().equalsIgnoreCase(name))
        .findFirst()
        .orElse(-1);
  }
}
