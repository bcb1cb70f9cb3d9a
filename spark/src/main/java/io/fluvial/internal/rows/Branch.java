package io.fluvial.internal.rows;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;

/** A clause, with the values of its given columns, for rows that no earlier branch takes. */
record Branch(Expression condition, Clause clause, List<Expression> values) {
  /** The columns of {@link #select}. The table's follow, unless no branch gives any. */
  static final int CLAUSE = 0;

  static final int FILE_NUMBER = 1;
  static final int POSITION = 2;
  static final int ROW_ID = 3;
  static final int FIRST_VALUE = 4;

  static Branch of(Expression condition, Clause.Action action, boolean isBySource) {
    return new Branch(condition, Clause.of(action, isBySource), List.of());
  }

  static List<Clause> clauses(List<Branch> branches) {
    return branches.stream().map(Branch::clause).toList();
  }

  /** What the branches make of the rows, for a RowTask. It leaves out those that none takes. */
  static Project select(List<Branch> branches, LogicalPlan rows, Target target, StructType schema) {
    List<Tuple2<Expression, Expression>> numbers = new ArrayList<>();
    for (Branch branch : branches) {
      numbers.add(new Tuple2<>(branch.condition, Trees.number(numbers.size())));
    }
    boolean isOne = branches.size() == 1;
    Alias chosen =
        Trees.alias(isOne ? Trees.number(0) : Trees.firstOf(numbers, Trees.number(-1)), "clause");
    Attribute number = chosen.toAttribute();
    List<NamedExpression> numbered = new ArrayList<>(Trees.columnsOf(rows));
    numbered.add(chosen);
    LogicalPlan taken = isOne
        ? Trees.project(numbered, new Filter(branches.get(0).condition, rows))
        : new Filter(
              new GreaterThanOrEqual(number, Trees.number(0)), Trees.project(numbered, rows));

    boolean updates = branches.stream().anyMatch(b -> b.clause.action() == Clause.Action.UPDATE);
    List<NamedExpression> columns =
        new ArrayList<>(List.of(number, target.fileNumber(), target.position()));
    columns.add(updates ? target.rowId() : Trees.alias(Trees.nullOf(DataTypes.LongType), "none"));
    if (branches.stream().anyMatch(branch -> !branch.values.isEmpty())) {
      for (int i = 0; i < schema.size(); i++) {
        StructField field = schema.apply(i);
        columns.add(Trees.alias(valueOf(i, field.dataType(), branches, number), field.name()));
      }
    }
    return Trees.project(columns, taken);
  }

  private static Expression valueOf(
      int column, DataType type, List<Branch> branches, Attribute number) {
    List<Tuple2<Expression, Expression>> choices = new ArrayList<>();
    for (int i = 0; i < branches.size(); i++) {
      int index = branches.get(i).clause.given().indexOf(column);
      if (index >= 0) {
        choices.add(
            new Tuple2<>(new EqualTo(number, Trees.number(i)), branches.get(i).values.get(index)));
      }
    }
    if (!choices.isEmpty() && choices.get(0)._2() instanceof Attribute only
        && choices.stream().allMatch(choice -> choice._2().semanticEquals(only))) {
      return only;
    }
    return Trees.firstOf(choices, Trees.nullOf(type.asNullable()));
  }
}
