package io.fluvial.internal.sql;

import io.fluvial.internal.arrow.Rows;
import io.fluvial.internal.catalog.Address;
import io.fluvial.internal.catalog.ParquetEntry;
import io.fluvial.internal.catalog.Placement;
import io.fluvial.internal.catalog.Providers;
import io.fluvial.internal.catalog.TableNames;
import io.fluvial.internal.sql.DeltaStatement.Name;
import io.fluvial.internal.write.NewTable.Statement;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.SparkSession;

/** Finds the tables of a statement that a user wrote, and runs it. */
final class NamedStatements {
  private NamedStatements() {}

  static LogicalPlan command(DeltaStatement statement) {
    return new DriverCommand(
        statement.kind().name(), Results.schema(statement.kind()), spark -> run(spark, statement));
  }

  static List<InternalRow> run(SparkSession spark, DeltaStatement statement) {
    return switch (statement.kind()) {
      case CLONE -> runClone(spark, statement);
      case CONVERT -> runConvert(spark, statement);
      default -> runOn(spark, statement, find(spark, statement, statement.target()));
    };
  }

  private static List<InternalRow> runOn(
      SparkSession spark, DeltaStatement statement, Address table) {
    return Statements.run(spark, statement, table.log(), null, table.catalogName()).rows();
  }

  private static Address find(SparkSession spark, DeltaStatement statement, Name name) {
    return TableNames.require(spark, partsOf(spark, statement, name));
  }

  /** A path in quotes becomes fluvial.`./path`, so that even a plain word is a path. */
  private static List<String> partsOf(SparkSession spark, DeltaStatement statement, Name name) {
    if (!name.parts().isEmpty()) {
      return name.parts();
    }
    return TableNames.ofPath(SqlText.stringValue(spark, statement.tokens().text(name.start())));
  }

  private static List<InternalRow> runClone(SparkSession spark, DeltaStatement statement) {
    Tokens tokens = statement.tokens();
    Address source = find(spark, statement, statement.source());
    Placement placement = Placement.of(
        spark, partsOf(spark, statement, statement.target()),
        statement.location()
            .map(string -> SqlText.stringValue(spark, tokens.text(string)))
            .orElse(null),
        source.provider(), Map.of());
    if (tokens.is(2, "IF NOT EXISTS") && placement.isTaken()) {
      return List.of();
    }
    Statement creation =
        tokens.is(1, "OR REPLACE") ? Statement.CREATE_OR_REPLACE : Statement.CREATE;
    placement.require(tokens.is(0, "REPLACE") ? Statement.REPLACE : creation);
    Rows result = Statements.run(spark, statement, placement.log(), source.log(), null);
    placement.register();
    return result.rows();
  }

  private static List<InternalRow> runConvert(SparkSession spark, DeltaStatement statement) {
    List<String> parts = partsOf(spark, statement, statement.target());
    Optional<ParquetEntry> named = ParquetEntry.find(spark, parts);
    if (named.isEmpty()) {
      boolean isFolder = parts.size() == 2 && parts.get(0).equalsIgnoreCase("parquet");
      List<String> path = isFolder ? TableNames.ofPath(parts.get(1)) : parts;
      return runOn(spark, statement, TableNames.require(spark, path));
    }
    ParquetEntry entry = named.get();
    entry.requireFolderHoldsItsRows();
    Tokens tokens = statement.tokens();
    String rest = tokens.text(statement.target().end(), tokens.size());
    if (tokens.find(statement.target().end(), "PARTITIONED BY") == tokens.size()) {
      rest += entry.partitioningClause();
    }
    Statements.run(spark, "CONVERT TO DELTA t " + rest, Map.of("t", entry.log()));
    entry.changeProvider(Providers.DELTA);
    return List.of();
  }
}
