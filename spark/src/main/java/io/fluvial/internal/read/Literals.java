package io.fluvial.internal.read;

import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.unsafe.types.UTF8String;

/** Spark's internal values as text that the engine reads as the same value, in any time zone. */
final class Literals {
  private static final long MICROS_PER_SECOND = 1_000_000;
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT);

  private Literals() {}

  /** Empty for what has no such text. */
  static Optional<String> text(Object value, DataType type) {
    return Optional.ofNullable(value == null ? "NULL" : textOrNull(value, type));
  }

  private static String textOrNull(Object value, DataType type) {
    if (type.equals(DataTypes.DateType) && value instanceof Integer days) {
      LocalDate date = LocalDate.ofEpochDay(days);
      return hasFourDigits(date.getYear()) ? "DATE '" + date + "'" : null;
    }
    if (type.equals(DataTypes.TimestampType) && value instanceof Long micros) {
      return time("TIMESTAMP '%sZ'", micros);
    }
    if (type.equals(DataTypes.TimestampNTZType) && value instanceof Long micros) {
      return time("TIMESTAMP_NTZ '%s'", micros);
    }
    if (type instanceof StringType && value instanceof UTF8String text) {
      return text.isValid() ? quoted(text.toString()) : null;
    }
    if (type.equals(DataTypes.BinaryType) && value instanceof byte[] bytes) {
      return "X'" + HexFormat.of().formatHex(bytes) + "'";
    }
    if (type instanceof DecimalType && value instanceof Decimal decimal) {
      return decimal.toJavaBigDecimal().toPlainString() + "BD";
    }
    if (type.equals(DataTypes.FloatType) && value instanceof Float number) {
      return Float.isFinite(number) ? number + "F" : "CAST('" + number + "' AS FLOAT)";
    }
    if (type.equals(DataTypes.DoubleType) && value instanceof Double number) {
      return Double.isFinite(number) ? number + "D" : "CAST('" + number + "' AS DOUBLE)";
    }
    boolean isPlain = type.equals(DataTypes.BooleanType)
        ? value instanceof Boolean
        : isIntegral(type) && value instanceof Number;
    return isPlain ? value.toString() : null;
  }

  static boolean isIntegral(DataType type) {
    return type.equals(DataTypes.ByteType) || type.equals(DataTypes.ShortType)
        || type.equals(DataTypes.IntegerType) || type.equals(DataTypes.LongType);
  }

  private static String time(String format, long micros) {
    LocalDateTime time = LocalDateTime.ofEpochSecond(
        Math.floorDiv(micros, MICROS_PER_SECOND),
        (int) Math.floorMod(micros, MICROS_PER_SECOND) * 1000, ZoneOffset.UTC);
    return hasFourDigits(time.getYear()) ? format.formatted(TIME.format(time)) : null;
  }

  private static boolean hasFourDigits(int year) {
    return year >= 1 && year <= 9999;
  }

  private static String quoted(String text) {
    StringBuilder sql = new StringBuilder("'");
    for (char each : text.toCharArray()) {
      if (each < ' ') {
        sql.append("\\u").append(HexFormat.of().toHexDigits(each));
      } else {
        sql.append(each == '\'' || each == '\\' ? "\\" : "").append(each);
      }
    }
    return sql.append('\'').toString();
  }
}
