package io.fluvial.internal.sql;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAlias;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.CurrentDate;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.TimeZoneAwareExpression;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation$;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampType;
import scala.Option;

/** The engine works in UTC, and Spark in the session's time zone. */
public final class SessionZone {
  private SessionZone() {}

  public static boolean isUtc(SparkSession spark) {
    return zone(spark).normalized().equals(ZoneOffset.UTC);
  }

  /** As {@link #stored}, for text that is evaluated now, so that today's date is a constant. */
  public static String condition(SparkSession spark, String sql, StructType schema) {
    return exact(spark, sql, schema, DataTypes.BooleanType, true);
  }

  /**
   * Text that means to the engine what {@code sql} means in this session, as a value of {@code
   * type} for a row of {@code schema}. Throws if there is none.
   */
  public static String stored(SparkSession spark, String sql, StructType schema, DataType type) {
    return exact(spark, sql, schema, type, false);
  }

  /** A column's default. Spark evaluates it for each INSERT, so only its literals are fixed. */
  public static String defaultValue(SparkSession spark, String sql, DataType type) {
    Tokens tokens = SqlText.tokens(spark, sql);
    boolean isTime = type instanceof TimestampType && tokens.size() == 1 && tokens.isString(0);
    return SqlText.forEngine(spark, isTime && !isUtc(spark) ? "TIMESTAMP_LTZ " + sql : sql);
  }

  /** The value of an expression that reads no row. */
  static Literal constant(SparkSession spark, Expression expression, DataType type) {
    LogicalPlan query = select(cast(expression, type), new OneRowRelation());
    return new Literal(
        Dataset.ofRows(spark, query)
            .queryExecution()
            .executedPlan()
            .executeCollect()[0]
            .get(0, type),
        type);
  }

  private static String exact(
      SparkSession spark, String sql, StructType schema, DataType type, boolean isForNow) {
    if (isUtc(spark)) {
      return SqlText.forEngine(spark, sql);
    }
    Set<Object> times = new HashSet<>();
    Set<Object> todays = new HashSet<>();
    for (Expression part : zoneDependentParts(spark, sql, schema, type)) {
      if (part instanceof Cast cast && cast.child() instanceof Literal text
          && text.dataType() instanceof StringType) {
        times.addAll(Scala.toJava(text.origin().startIndex().toList()));
      } else if (part instanceof CurrentDate && isForNow) {
        todays.addAll(Scala.toJava(part.origin().startIndex().toList()));
      }
    }
    Tokens tokens = SqlText.tokens(spark, sql);
    StringBuilder fixed = new StringBuilder();
    for (int index = 0, size = tokens.size(); index < size; index++) {
      fixed.append(tokens.gapBefore(index));
      if (todays.contains(tokens.start(index))) {
        fixed.append(" DATE '").append(LocalDate.now(zone(spark))).append("'");
        index = tokens.skip(index + 1, "( )") - 1;
      } else {
        boolean isTime = tokens.isString(index) && times.contains(tokens.start(index));
        fixed.append(isTime ? " TIMESTAMP_LTZ " : "").append(tokens.text(index));
      }
    }
    if (!zoneDependentParts(spark, fixed.toString(), schema, type).isEmpty()) {
      throw Errors.unsupported(
          "%s depends on the session's time zone, %s, and Fluvial evaluates it in UTC. Write times "
              + "as TIMESTAMP literals, or set spark.sql.session.timeZone to UTC.",
          sql, zone(spark));
    }
    return SqlText.forEngine(spark, fixed.toString().strip());
  }

  private static List<Expression> zoneDependentParts(
      SparkSession spark, String sql, StructType schema, DataType type) {
    LogicalPlan query =
        select(cast(SqlText.parse(spark, sql), type), LocalRelation$.MODULE$.apply(schema));
    List<Expression> parts = new ArrayList<>();
    Scala.toJava(Dataset.ofRows(spark, query).queryExecution().analyzed().expressions())
        .forEach(expression -> collectZoneDependent(expression, parts));
    return parts;
  }

  private static void collectZoneDependent(Expression expression, List<Expression> parts) {
    if (dependsOnZone(expression)) {
      parts.add(expression);
    }
    Scala.toJava(expression.children()).forEach(child -> collectZoneDependent(child, parts));
  }

  private static boolean dependsOnZone(Expression expression) {
    if (!(expression instanceof Cast cast)) {
      return expression instanceof TimeZoneAwareExpression && !worksOnLocalTimes(expression);
    }
    DataType from = cast.child().dataType();
    // Spark's own test leaves out casts to and from TIMESTAMP_NTZ.
    return (holdsInstant(from) || holdsInstant(cast.dataType())) && !from.sameType(cast.dataType())
        && !(from instanceof NullType || from instanceof NumericType
             || cast.dataType() instanceof NumericType);
  }

  private static boolean worksOnLocalTimes(Expression expression) {
    List<DataType> inputs =
        Scala.toJava(expression.children()).stream().map(Expression::dataType).toList();
    return inputs.contains(DataTypes.TimestampNTZType) && !holdsInstant(expression.dataType())
        && inputs.stream().noneMatch(SessionZone::holdsInstant);
  }

  private static boolean holdsInstant(DataType type) {
    return type.existsRecursively(each -> each instanceof TimestampType);
  }

  private static Expression cast(Expression expression, DataType type) {
    return new Cast(expression, type, Option.empty(), EvalMode.ANSI());
  }

  private static LogicalPlan select(Expression expression, LogicalPlan from) {
    return new Project(Scala.seq(List.of(new UnresolvedAlias(expression, Option.empty()))), from);
  }

  private static ZoneId zone(SparkSession spark) {
    return DateTimeUtils.getZoneId(spark.sessionState().conf().sessionLocalTimeZone());
  }
}
