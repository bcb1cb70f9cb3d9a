package io.fluvial.internal.sql;

import io.fluvial.internal.catalog.Providers;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.parser.ParameterContext;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.internal.VariableSubstitution;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Seq;

/** Takes Delta's own statements, and leaves all other text to the parser below. */
record StatementParser(SparkSession spark, ParserInterface below) implements ParserInterface {
  @Override
  public LogicalPlan parsePlan(String text) throws ParseException {
    Optional<LogicalPlan> own = ownPlan(text);
    return own.isPresent() ? own.get() : below.parsePlan(text);
  }

  @Override
  public LogicalPlan parsePlanWithParameters(String text, ParameterContext parameters)
      throws ParseException {
    Optional<LogicalPlan> own = ownPlan(text);
    return own.isPresent() ? own.get() : below.parsePlanWithParameters(text, parameters);
  }

  private Optional<LogicalPlan> ownPlan(String text) {
    EarlyRules.ensureInstalled(spark);
    Tokens tokens = SqlText.tokens(spark, new VariableSubstitution().substitute(text));
    return DeltaStatement.of(tokens)
        .filter(statement -> statement.isDeltasAlone() && !tokens.hasUnclosedComment())
        .filter(statement -> !Providers.isDeltaInCharge() || namesFluvial(statement))
        .map(NamedStatements::command);
  }

  private static boolean namesFluvial(DeltaStatement statement) {
    List<String> parts = statement.target().parts();
    return parts.size() == 2 && parts.get(0).equalsIgnoreCase(Providers.FLUVIAL);
  }

  @Override
  public Expression parseExpression(String text) throws ParseException {
    EarlyRules.ensureInstalled(spark);
    return below.parseExpression(text);
  }

  @Override
  public TableIdentifier parseTableIdentifier(String text) throws ParseException {
    EarlyRules.ensureInstalled(spark);
    return below.parseTableIdentifier(text);
  }

  @Override
  public FunctionIdentifier parseFunctionIdentifier(String text) throws ParseException {
    return below.parseFunctionIdentifier(text);
  }

  @Override
  public Seq<String> parseMultipartIdentifier(String text) throws ParseException {
    EarlyRules.ensureInstalled(spark);
    return below.parseMultipartIdentifier(text);
  }

  @Override
  public LogicalPlan parseQuery(String text) throws ParseException {
    EarlyRules.ensureInstalled(spark);
    return below.parseQuery(text);
  }

  @Override
  public StructType parseRoutineParam(String text) throws ParseException {
    return below.parseRoutineParam(text);
  }

  @Override
  public StructType parseTableSchema(String text) throws ParseException {
    return below.parseTableSchema(text);
  }

  @Override
  public DataType parseDataType(String text) throws ParseException {
    return below.parseDataType(text);
  }
}
