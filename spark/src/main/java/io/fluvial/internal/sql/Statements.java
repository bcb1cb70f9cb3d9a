package io.fluvial.internal.sql;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.arrow.Rows;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Caches;
import io.fluvial.internal.sql.DeltaStatement.Kind;
import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Resources;
import io.fluvial.internal.table.Settings;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.slf4j.LoggerFactory;

/** Runs Delta's own statements, such as VACUUM. It needs no catalog and no extension. */
public final class Statements {
  private static final Set<Kind> CHANGING_ROWS = EnumSet.of(Kind.RESTORE, Kind.CLONE);

  private Statements() {}

  /**
   * {@code text} is Spark SQL, with Spark's quoting, that names its tables by the keys of
   * {@code tables}. The result has the columns that Delta Spark gives.
   */
  public static Rows run(SparkSession spark, String text, Map<String, Log> tables) {
    DeltaStatement statement =
        DeltaStatement.of(SqlText.tokens(spark, text))
            .orElseThrow(() -> Errors.invalid("%s is no statement on a table. Correct it.", text));
    Log source = statement.source() == null ? null : tables.get(statement.source().parts().get(0));
    return run(spark, statement, tables.get(statement.target().parts().get(0)), source, null);
  }

  /** {@code source} and {@code name}, the table's in a catalog, may be null. */
  static Rows run(SparkSession spark, DeltaStatement statement, Log log, Log source, String name) {
    String text = textForEngine(spark, statement, log);
    CommitOptions options = CommitOptions.plain(spark);
    if (statement.kind() == Kind.OPTIMIZE || statement.kind() == Kind.REORG) {
      long startMillis = System.currentTimeMillis();
      return Results.ofRewrite(Rewrites.run(spark, text, log, options), log, startMillis);
    }
    JsonNode reply = Engine.call(
        "sql.run", "text", text, "table", log.handle(), "source",
        source == null ? null : source.handle(), "location", log.location(), "resources",
        Resources.ofDriver(spark), "transaction", options, "checksRetention",
        Settings.flag(spark, "retentionDurationCheck.enabled", true));
    reply.get("notices").forEach(
        notice -> LoggerFactory.getLogger(Statements.class).warn(notice.asText()));
    if (CHANGING_ROWS.contains(statement.kind())) {
      Caches.refresh(spark, log);
    }
    return Results.of(statement.kind(), reply, log, name);
  }

  private static String textForEngine(SparkSession spark, DeltaStatement statement, Log log) {
    Tokens tokens = statement.tokens();
    DeltaStatement.Name target = statement.target();
    String text = tokens.text(0, target.start())
        + (statement.kind() == Kind.CONVERT ? " parquet." + SqlText.name(log.location().uri())
                                            : " target");
    int rest = target.end();
    if (statement.source() != null) {
      text += " " + tokens.text(rest, statement.source().start()) + " source";
      rest = statement.source().end();
    }
    int end = statement.location().map(string -> string - 1).orElse(tokens.size());
    return text + " " + switch (statement.kind()) {
      case OPTIMIZE, REORG -> withExactCondition(spark, tokens, rest, log);
      case RESTORE, CLONE -> withExactTime(spark, tokens, rest, end);
      case CONVERT -> withoutLocalTimes(spark, tokens, rest);
      default -> SqlText.forEngine(spark, tokens.text(rest, end));
    };
  }

  private static String withExactCondition(SparkSession spark, Tokens tokens, int from, Log log) {
    int where = tokens.find(from, "WHERE");
    int end = tokens.find(where, "ZORDER BY", "APPLY (");
    String after = SqlText.forEngine(spark, tokens.text(end, tokens.size()));
    if (where == end) {
      return SqlText.forEngine(spark, tokens.text(from, end));
    }
    String condition =
        SessionZone.condition(spark, tokens.text(where + 1, end), log.latest().schema());
    return tokens.text(from, where + 1) + " " + condition + " " + after;
  }

  /** Spark evaluates the time, in the session's zone. */
  private static String withExactTime(SparkSession spark, Tokens tokens, int from, int end) {
    int start = tokens.find(from, "TIMESTAMP AS OF", "SYSTEM_TIME AS OF") + 3;
    if (start >= end) {
      return SqlText.forEngine(spark, tokens.text(from, end));
    }
    int after = Math.min(end, tokens.find(start, "TBLPROPERTIES"));
    String expression = tokens.text(start, after);
    Literal time =
        SessionZone.constant(spark, SqlText.parse(spark, expression), DataTypes.TimestampType);
    if (time.value() == null) {
      throw Errors.invalid("%s is not a time. Write one as '2025-03-01 12:30:00'.", expression);
    }
    return tokens.text(from, start) + " " + SqlText.time(time) + " "
        + SqlText.forEngine(spark, tokens.text(after, end));
  }

  private static String withoutLocalTimes(SparkSession spark, Tokens tokens, int from) {
    for (int index = from; index < tokens.size() && !SessionZone.isUtc(spark); index++) {
      boolean isType = tokens.isName(index - 1);
      if (isType && (tokens.is(index, "TIMESTAMP") || tokens.is(index, "TIMESTAMP_LTZ"))) {
        throw Errors.unsupported(
            "Fluvial reads the times in folders' names as UTC, which is not the session's zone. "
            + "If they are UTC, set spark.sql.session.timeZone to it. Otherwise copy the rows with "
            + "CREATE TABLE ... AS SELECT.");
      }
    }
    return SqlText.forEngine(spark, tokens.text(from, tokens.size()));
  }
}
