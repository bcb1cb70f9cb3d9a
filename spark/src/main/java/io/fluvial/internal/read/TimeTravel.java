package io.fluvial.internal.read;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Settings;
import io.fluvial.internal.table.Snapshot;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.time.format.ResolverStyle;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Option;

/** The ways in which a reader names an older version. */
public final class TimeTravel {
  static final String VERSION = "versionAsOf";
  static final String TIMESTAMP = "timestampAsOf";

  private static final Pattern SUFFIX = Pattern.compile("(?s)(.*[^/])@(?:[vV](\\d+)|(\\d{17}))");
  private static final DateTimeFormatter SUFFIX_TIME =
      DateTimeFormatter.ofPattern("uuuuMMddHHmmss", Locale.ROOT)
          .withResolverStyle(ResolverStyle.STRICT);

  private TimeTravel() {}

  /** What the options ask for, or the end of the path, as in {@code /events@v3}. */
  public static Optional<Snapshot> resolve(
      SparkSession spark, Log log, CaseInsensitiveStringMap options) {
    String version = options.get(VERSION);
    String time = options.get(TIMESTAMP);
    Matcher suffix = SUFFIX.matcher(log.location().hadoopPath());
    boolean hasSuffix = suffix.matches()
        && Settings.flag(spark, "timeTravel.resolveOnIdentifier.enabled", true) && !log.exists();
    if ((version != null ? 1 : 0) + (time != null ? 1 : 0) + (hasSuffix ? 1 : 0) > 1) {
      throw Errors.invalid(
          "the version is named more than once. Give one of %s, %s and a path that ends in @.",
          VERSION, TIMESTAMP);
    }
    if (hasSuffix) {
      Log table =
          Log.at(spark, TableLocation.of(spark, suffix.group(1), options.asCaseSensitiveMap()));
      return Optional.of(
          suffix.group(2) != null
              ? table.atVersion(Settings.parseNumber("the path's version", suffix.group(2), 0))
              : table.atMillis(suffixMillis(spark, suffix.group(3))));
    }
    if (version != null) {
      return Optional.of(log.atVersion(Settings.parseNumber(VERSION, version, 0)));
    }
    return Optional.ofNullable(time).map(text -> log.atMillis(millisOf(spark, TIMESTAMP, text)));
  }

  /** An option's time, which is in the session's zone unless it names another. */
  public static long millisOf(SparkSession spark, String option, String text) {
    Option<Object> micros =
        DateTimeUtils.stringToTimestamp(UTF8String.fromString(text), zone(spark));
    if (micros.isEmpty()) {
      throw Errors.invalid("%s is '%s'. Give a time such as 2025-01-31 14:30:00.", option, text);
    }
    return Math.floorDiv((Long) micros.get(), 1000);
  }

  static boolean isAskedFor(CaseInsensitiveStringMap options) {
    return options.containsKey(VERSION) || options.containsKey(TIMESTAMP);
  }

  private static long suffixMillis(SparkSession spark, String digits) {
    try {
      LocalDateTime time = LocalDateTime.parse(digits.substring(0, 14), SUFFIX_TIME);
      return time.atZone(zone(spark)).toEpochSecond() * 1000 + Long.parseLong(digits.substring(14));
    } catch (DateTimeParseException notATime) {
      throw Errors.invalid("the path ends in @%s. Give a time as yyyyMMddHHmmssSSS.", digits);
    }
  }

  private static ZoneId zone(SparkSession spark) {
    return DateTimeUtils.getZoneId(spark.sessionState().conf().sessionLocalTimeZone());
  }
}
