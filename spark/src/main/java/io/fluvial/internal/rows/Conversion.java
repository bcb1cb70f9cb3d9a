package io.fluvial.internal.rows;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.ArrayTransform;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LambdaFunction;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NamedLambdaVariable;
import org.apache.spark.sql.catalyst.expressions.TransformKeys;
import org.apache.spark.sql.catalyst.expressions.TransformValues;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * Gives a value the type of the column that it is assigned to, as Delta does: the fields of structs
 * go by name, and whatever can be cast is.
 *
 * @param allowsMissing whether a struct may lack fields, as it may with schema evolution
 */
record Conversion(SQLConf conf, String column, boolean allowsMissing) {
  Expression apply(Expression value, DataType type) {
    return overlay(value, type, null);
  }

  /** Takes the fields that the value lacks from {@code old}, if that is not null. */
  Expression overlay(Expression value, DataType type, Expression old) {
    DataType given = value.dataType();
    if (DataType.equalsIgnoreNullability(given, type)) {
      return value;
    }
    if (given instanceof NullType) {
      return Trees.nullOf(type);
    }
    if (given instanceof StructType from && type instanceof StructType to) {
      return struct(value, from, to, lacksFields(from, to) ? old : null);
    }
    if (given instanceof ArrayType from && type instanceof ArrayType to) {
      NamedLambdaVariable element = variable(from.elementType(), true);
      return new ArrayTransform(value, lambda(apply(element, to.elementType()), element));
    }
    if (given instanceof MapType from && type instanceof MapType to) {
      NamedLambdaVariable key = variable(from.keyType(), false);
      NamedLambdaVariable item = variable(from.valueType(), true);
      Expression withValues =
          new TransformValues(value, lambda(apply(item, to.valueType()), key, item));
      key = variable(from.keyType(), false);
      item = variable(to.valueType(), true);
      return new TransformKeys(withValues, lambda(apply(key, to.keyType()), key, item));
    }
    String policy = conf.storeAssignmentPolicy().toString();
    boolean isLegacy = policy.equals("LEGACY");
    Cast cast = new Cast(
        value, type, Option.apply(conf.sessionLocalTimeZone()), EvalMode.fromBoolean(!isLegacy));
    if (cast.checkInputDataTypes().isFailure()
        || (policy.equals("STRICT") && !Cast.canUpCast(given, type))) {
      throw mismatch(given, type, "Cast the value.");
    }
    return cast;
  }

  private Expression struct(Expression value, StructType from, StructType to, Expression old) {
    if (Arrays.stream(from.fieldNames()).anyMatch(name -> Trees.indexOf(to, name) < 0)
        || (from.size() != to.size() && !allowsMissing)) {
      throw mismatch(
          from, to, "Give it the same fields by name, or use MERGE WITH SCHEMA EVOLUTION.");
    }
    List<Expression> fields = new ArrayList<>();
    for (int i = 0; i < to.size(); i++) {
      DataType type = to.apply(i).dataType();
      int index = Trees.indexOf(from, to.apply(i).name());
      Expression kept = old == null ? null : Trees.member(old, i);
      fields.add(
          index >= 0 ? overlay(Trees.member(value, index), type, kept)
                     : Objects.requireNonNullElse(kept, Trees.nullOf(type)));
    }
    Expression isNull =
        old == null ? new IsNull(value) : new And(new IsNull(value), new IsNull(old));
    return new If(isNull, Trees.nullOf(to), Trees.struct(to, fields));
  }

  private static boolean lacksFields(DataType value, DataType column) {
    return value instanceof StructType from && column instanceof StructType to
        && Arrays.stream(to.fields()).anyMatch(field -> {
             int index = Trees.indexOf(from, field.name());
             return index < 0 || lacksFields(from.apply(index).dataType(), field.dataType());
           });
  }

  private static NamedLambdaVariable variable(DataType type, boolean nullable) {
    return new NamedLambdaVariable(
        "each", type, nullable, NamedExpression.newExprId(), new AtomicReference<>());
  }

  private static Expression lambda(Expression body, NamedExpression... arguments) {
    return new LambdaFunction(body, Scala.seq(List.of(arguments)), false);
  }

  private RuntimeException mismatch(DataType given, DataType type, String remedy) {
    return Errors.of(
        Errors.SCHEMA_MISMATCH,
        "cannot store %s where column '%s' has %s. %s".formatted(
            given.simpleString(), column, type.simpleString(), remedy));
  }
}
