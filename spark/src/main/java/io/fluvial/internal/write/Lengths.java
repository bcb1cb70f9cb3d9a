package io.fluvial.internal.write;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Scala;
import org.apache.spark.SparkRuntimeException;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.util.CharVarcharCodegenUtils;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Spark pads, trims and checks CHAR and VARCHAR values as it aligns a write. Its generated code
 * calls these in place of its own, so that a value that is too long is a constraint's violation.
 */
public final class Lengths {
  private Lengths() {}

  public static UTF8String charTypeWriteSideCheck(UTF8String text, int limit) {
    try {
      return CharVarcharCodegenUtils.charTypeWriteSideCheck(text, limit);
    } catch (SparkRuntimeException tooLong) {
      throw violation(text, limit);
    }
  }

  public static UTF8String varcharTypeWriteSideCheck(UTF8String text, int limit) {
    try {
      return CharVarcharCodegenUtils.varcharTypeWriteSideCheck(text, limit);
    } catch (SparkRuntimeException tooLong) {
      throw violation(text, limit);
    }
  }

  /** The value, padded, trimmed and checked for a column that was declared so. */
  public static Expression checked(Expression value, DataType declared) {
    return CharVarcharUtils.stringLengthCheck(value, declared)
        .transformUp(Scala.rule(Lengths::redirected));
  }

  static LogicalPlan withTypedErrors(LogicalPlan node) {
    if (TargetColumns.optionsOfPlainWrite(node) != null && node instanceof V2WriteCommand write
        && write.table() instanceof DataSourceV2Relation target
        && target.table() instanceof FluvialTable) {
      return (LogicalPlan) write.withNewQuery(
          write.query().transformExpressionsUp(Scala.rule(Lengths::redirected)));
    }
    return node;
  }

  private static Expression redirected(Expression expression) {
    if (expression instanceof StaticInvoke call
        && call.staticObject() == CharVarcharCodegenUtils.class
        && call.functionName().endsWith("charTypeWriteSideCheck")) {
      return call.copy(
          Lengths.class, call.dataType(), call.functionName(), call.arguments(), call.inputTypes(),
          call.propagateNull(), call.returnNullable(), call.isDeterministic(),
          call.scalarFunction());
    }
    return expression;
  }

  private static RuntimeException violation(UTF8String text, int limit) {
    return Errors.of(
        Errors.CONSTRAINT_VIOLATED,
        ("a value of %d characters exceeds the length limit of its column, %d. Shorten it; nothing "
         + "was written.")
            .formatted(text.numChars(), limit));
  }
}
