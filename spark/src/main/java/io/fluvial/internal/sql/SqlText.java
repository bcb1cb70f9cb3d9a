package io.fluvial.internal.sql;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.TimestampType;

/** Spark's SQL, spelled so that the engine and any Spark session read it alike. */
public final class SqlText {
  private SqlText() {}

  /**
   * Strings go into single quotes, names into backticks, and a TIMESTAMP literal gets its zone.
   * Whatever else depends on the zone is left to {@link SessionZone}.
   */
  public static String forEngine(SparkSession spark, String sql) {
    Tokens tokens = tokens(spark, sql);
    StringBuilder text = new StringBuilder();
    for (int index = 0, size = tokens.size(); index < size; index++) {
      // Two strings that touch would become one with a quote inside.
      text.append(
          index > 0 && tokens.isString(index - 1) && tokens.isString(index)
              ? " "
              : tokens.gapBefore(index));
      if ((tokens.is(index, "TIMESTAMP") || tokens.is(index, "TIMESTAMP_LTZ"))
          && tokens.isString(index + 1)) {
        text.append(time((Literal) parse(spark, tokens.text(index, ++index + 1))));
      } else if (tokens.isString(index)) {
        text.append(string(stringValue(spark, tokens.text(index))));
      } else {
        text.append(tokens.isQuotedName(index) ? name(tokens.name(index)) : tokens.text(index));
      }
    }
    return text.toString();
  }

  public static String name(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  /** A column and the fields below it. */
  public static String path(List<String> names) {
    return names.stream().map(SqlText::name).collect(Collectors.joining("."));
  }

  /** As in a DataFrame, where a dot leads into a struct and only backticks quote. */
  public static String column(String path) {
    return path(Scala.toJava(UnresolvedAttribute.parseAttributeName(path)));
  }

  /** In brackets. Throws unless it is one whole expression. */
  public static String expression(SparkSession spark, String text) {
    parse(spark, text);
    return "(" + text + "\n)"; // It may end in a comment.
  }

  public static String properties(Map<String, String> properties) {
    return properties.entrySet()
        .stream()
        .map(entry -> string(entry.getKey()) + " = " + string(entry.getValue()))
        .collect(Collectors.joining(", ", "TBLPROPERTIES (", ")"));
  }

  public static String string(String value) {
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("\0", "\\u0000") + "'";
  }

  static String time(Literal time) {
    return time.dataType() instanceof TimestampType
        ? "TIMESTAMP '" + DateTimeUtils.microsToInstant((Long) time.value()) + "'"
        : time.sql();
  }

  static String stringValue(SparkSession spark, String literal) {
    return ((Literal) parse(spark, literal)).value().toString();
  }

  static Tokens tokens(SparkSession spark, String sql) {
    return new Tokens(sql, spark.sessionState().conf().doubleQuotedIdentifiers());
  }

  public static Expression parse(SparkSession spark, String sql) {
    try {
      return spark.sessionState().sqlParser().parseExpression(sql);
    } catch (ParseException error) {
      throw Errors.sneaky(error);
    }
  }
}
