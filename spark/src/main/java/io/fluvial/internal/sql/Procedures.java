package io.fluvial.internal.sql;

import static org.apache.spark.sql.types.DataTypes.BooleanType;
import static org.apache.spark.sql.types.DataTypes.LongType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.TimestampType;

import io.fluvial.internal.catalog.Providers;
import io.fluvial.internal.catalog.TableNames;
import io.fluvial.internal.engine.Errors;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.procedures.BoundProcedure;
import org.apache.spark.sql.connector.catalog.procedures.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/** Delta's own statements as CALL fluvial.NAME(...), which needs no extension. */
public final class Procedures {
  private static final List<Procedure> ALL = List.of(
      new Procedure(
          "history", "Lists a table's commits, as DESCRIBE HISTORY does.", Procedures::history,
          required("table"), optional("limit", LongType)),
      new Procedure(
          "vacuum", "Deletes the files that a table no longer needs, as VACUUM does.",
          Procedures::vacuum, required("table"), optional("retain_hours", LongType),
          ProcedureParameter.in("dry_run", BooleanType).defaultValue("false").build()),
      new Procedure(
          "optimize", "Joins small files or orders rows, as OPTIMIZE does.", Procedures::optimize,
          required("table"), optional("where", StringType), optional("zorder_by", StringType)),
      new Procedure(
          "restore", "Goes back to a version or a time, as RESTORE does.", Procedures::restore,
          required("table"), optional("version", LongType), optional("timestamp", TimestampType)),
      new Procedure(
          "clone", "Makes a new table of another's files, as SHALLOW CLONE does.",
          Procedures::cloning, required("source"), required("target"),
          optional("version", LongType)));

  private Procedures() {}

  public static Identifier[] list(String[] namespace) {
    return ALL.stream()
        .filter(procedure -> isOurs(namespace))
        .map(procedure -> Identifier.of(namespace, procedure.name))
        .toArray(Identifier[] ::new);
  }

  public static UnboundProcedure load(Identifier name) {
    for (Procedure procedure : ALL) {
      if (isOurs(name.namespace()) && procedure.name.equalsIgnoreCase(name.name())) {
        return procedure;
      }
    }
    throw Errors.invalid(
        "there is no procedure %s. Call fluvial.NAME with one of %s.", name,
        ALL.stream().map(Procedure::name).toList());
  }

  private static boolean isOurs(String[] namespace) {
    return namespace.length == 1 && namespace[0].equalsIgnoreCase(Providers.FLUVIAL);
  }

  private static String history(InternalRow given) {
    return "DESCRIBE HISTORY " + table(given, 0) + clause(" LIMIT %s", given, 1, LongType);
  }

  private static String vacuum(InternalRow given) {
    if (given.isNullAt(2)) {
      throw Errors.invalid("dry_run is null. Give true or false.");
    }
    return "VACUUM " + table(given, 0) + clause(" RETAIN %s HOURS", given, 1, LongType)
        + (given.getBoolean(2) ? " DRY RUN" : "");
  }

  private static String optimize(InternalRow given) {
    return "OPTIMIZE " + table(given, 0) + clause(" WHERE (%s\n)", given, 1, StringType)
        + clause(" ZORDER BY (%s\n)", given, 2, StringType);
  }

  private static String restore(InternalRow given) {
    if (given.isNullAt(1) == given.isNullAt(2)) {
      throw Errors.invalid("give one version or one timestamp to restore.");
    }
    return "RESTORE TABLE " + table(given, 0) + clause(" VERSION AS OF %s", given, 1, LongType)
        + clause(" TIMESTAMP AS OF timestamp_micros(%s)", given, 2, TimestampType);
  }

  private static String cloning(InternalRow given) {
    return "CREATE TABLE " + table(given, 1) + " SHALLOW CLONE " + table(given, 0)
        + clause(" VERSION AS OF %s", given, 2, LongType);
  }

  private static String table(InternalRow given, int index) {
    if (given.isNullAt(index)) {
      throw Errors.invalid("the table is null. Give its name, or fluvial.`/path`.");
    }
    return SqlText.path(TableNames.parts(SparkSession.active(), given.getString(index)));
  }

  private static String clause(String format, InternalRow given, int index, DataType type) {
    return given.isNullAt(index) ? "" : format.formatted(given.get(index, type));
  }

  private static ProcedureParameter required(String name) {
    return ProcedureParameter.in(name, StringType).build();
  }

  private static ProcedureParameter optional(String name, DataType type) {
    return ProcedureParameter.in(name, type).defaultValue("NULL").build();
  }

  private record Procedure(
      String name, String description, Function<InternalRow, String> statement,
      ProcedureParameter... parameters) implements UnboundProcedure, BoundProcedure {
    @Override
    public BoundProcedure bind(StructType arguments) {
      return this;
    }

    @Override
    public boolean isDeterministic() {
      return false;
    }

    @Override
    public Iterator<Scan> call(InternalRow arguments) {
      SparkSession spark = SparkSession.active();
      DeltaStatement parsed =
          DeltaStatement.of(SqlText.tokens(spark, statement.apply(arguments))).orElseThrow();
      InternalRow[] rows = NamedStatements.run(spark, parsed).toArray(InternalRow[] ::new);
      return List.<Scan>of(new Report(Results.schema(parsed.kind()), rows)).iterator();
    }
  }

  private record Report(StructType readSchema, InternalRow[] rows) implements LocalScan {}
}
