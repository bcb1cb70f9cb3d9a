package io.fluvial.internal.read;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Extract;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Spark's predicates as the engine's conditions. */
public final class Conditions {
  /** Well inside what the engine parses. A chain of ANDs or of ORs is one level. */
  private static final int MAX_DEPTH = 40;
  private static final List<DataType> ORDERED_TYPES = List.of(
      DataTypes.BooleanType, DataTypes.FloatType, DataTypes.DoubleType, DataTypes.BinaryType,
      DataTypes.DateType, DataTypes.TimestampType, DataTypes.TimestampNTZType);

  /** For which rows the text may be true, beside those for which the predicate is. */
  private enum Fit {
    EXACT,
    WIDER,
    NARROWER;

    Fit underNot() {
      return this == EXACT ? EXACT : this == WIDER ? NARROWER : WIDER;
    }
  }

  private record Operand(String text, DataType type) {}

  private final StructType schema;
  private final boolean onlySkips;

  private Conditions(StructType schema, boolean onlySkips) {
    this.schema = schema;
    this.onlySkips = onlySkips;
  }

  /** Text that is true, false and null for exactly the same rows, if there is one. */
  public static Optional<String> exact(Predicate predicate, StructType schema) {
    return new Conditions(schema, false).condition(predicate, Fit.EXACT, 0);
  }

  /** Text that is true wherever the predicate is, and so may skip files. */
  public static Optional<String> implied(Predicate predicate, StructType schema) {
    return new Conditions(schema, true).condition(predicate, Fit.WIDER, 0);
  }

  /** What is implied by each of the predicates that says something of these columns. */
  static List<String> implied(List<Predicate> predicates, StructType schema) {
    return predicates.stream().flatMap(each -> implied(each, schema).stream()).toList();
  }

  /** Null if there are none. Each text of this class binds at least as tightly as AND. */
  static String allOf(List<String> conditions) {
    return conditions.isEmpty() ? null : String.join(" AND ", conditions);
  }

  static String quoted(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  private Optional<String> condition(Expression expression, Fit fit, int depth) {
    if (!(expression instanceof Predicate predicate)) {
      return operand(expression)
          .filter(value -> value.type.equals(DataTypes.BooleanType))
          .map(Operand::text);
    }
    if (depth > MAX_DEPTH) {
      return Optional.empty();
    }
    Expression[] children = predicate.children();
    String name = predicate.name();
    return switch (name) {
      case "ALWAYS_TRUE" -> Optional.of("true");
      case "ALWAYS_FALSE" -> Optional.of("false");
      case "BOOLEAN_EXPRESSION" -> condition(children[0], fit, depth + 1);
      case "AND", "OR" -> chain(predicate, fit, depth + 1);
      case "NOT" ->
        condition(children[0], fit.underNot(), depth + 1).map(text -> "NOT (" + text + ")");
      case "IS_NULL" -> operand(children[0]).map(value -> value.text + " IS NULL");
      case "IS_NOT_NULL" -> operand(children[0]).map(value -> value.text + " IS NOT NULL");
      case "=", "<>", "<=>", "<", "<=", ">", ">=" ->
        comparable(children).map(texts -> texts.get(0) + " " + name + " " + texts.get(1));
      case "IN" -> in(children, fit);
      case "STARTS_WITH" -> textTest("startswith", children);
      case "ENDS_WITH" -> textTest("endswith", children);
      case "CONTAINS" -> textTest("contains", children);
      default -> Optional.empty();
    };
  }

  /** Leaving out a term widens an AND and narrows an OR. */
  private Optional<String> chain(Predicate root, Fit fit, int depth) {
    boolean mayLeaveOut = fit == (root.name().equals("AND") ? Fit.WIDER : Fit.NARROWER);
    List<String> terms = new ArrayList<>();
    Deque<Expression> waiting = new ArrayDeque<>(List.of(root));
    while (!waiting.isEmpty()) {
      Expression next = waiting.pop();
      if (next instanceof Predicate link && link.name().equals(root.name())) {
        Expression[] children = link.children();
        for (int i = children.length - 1; i >= 0; i--) {
          waiting.push(children[i]);
        }
        continue;
      }
      Optional<String> term = condition(next, fit, depth);
      if (term.isEmpty() && !mayLeaveOut) {
        return Optional.empty();
      }
      term.ifPresent(terms::add);
    }
    return terms.isEmpty() ? Optional.empty()
                           : Optional.of("(" + String.join(" " + root.name() + " ", terms) + ")");
  }

  private Optional<String> in(Expression[] children, Fit fit) {
    if (children.length == 1) {
      // It is never true, but whether it is false for a null depends on a setting.
      return fit == Fit.WIDER ? Optional.of("false") : Optional.empty();
    }
    return comparable(children).map(
        texts -> texts.get(0) + " IN (" + String.join(", ", texts.subList(1, texts.size())) + ")");
  }

  private Optional<String> textTest(String function, Expression[] children) {
    return operand(children[0])
        .filter(value -> value.type instanceof StringType)
        .flatMap(value -> comparable(children))
        .map(texts -> function + "(" + String.join(", ", texts) + ")");
  }

  /** The operands' texts, if the engine compares them as Spark does and without any cast. */
  private Optional<List<String>> comparable(Expression[] expressions) {
    List<String> texts = new ArrayList<>();
    DataType first = null;
    for (Expression expression : expressions) {
      Optional<Operand> operand = operand(expression);
      if (operand.isEmpty()) {
        return Optional.empty();
      }
      first = first == null ? operand.get().type : first;
      if (!compares(first, operand.get().type)) {
        return Optional.empty();
      }
      texts.add(operand.get().text);
    }
    return Optional.of(texts);
  }

  private static boolean compares(DataType left, DataType right) {
    if (right instanceof NullType) {
      return !(left instanceof NullType) && compares(left, left);
    }
    if (left instanceof StringType one && right instanceof StringType other) {
      return one.isUTF8BinaryCollation() && other.isUTF8BinaryCollation();
    }
    return (Literals.isIntegral(left) && Literals.isIntegral(right))
        || (left.equals(right) && (left instanceof DecimalType || ORDERED_TYPES.contains(left)));
  }

  private Optional<Operand> operand(Expression expression) {
    if (expression instanceof Literal<?> literal) {
      return Literals.text(literal.value(), literal.dataType())
          .map(text -> new Operand(text, literal.dataType()));
    }
    if (expression instanceof Extract part && part.field().matches("YEAR|MONTH|DAY")) {
      // Of a date alone, since a timestamp's parts depend on the session's zone.
      return operand(part.source())
          .filter(date -> date.type.equals(DataTypes.DateType))
          .map(date -> new Operand(part.field() + "(" + date.text + ")", DataTypes.IntegerType));
    }
    return expression instanceof NamedReference reference ? column(reference.fieldNames())
                                                          : Optional.empty();
  }

  private Optional<Operand> column(String[] names) {
    DataType type = schema;
    for (String name : names) {
      if (!(type instanceof StructType struct) || struct.getFieldIndex(name).isEmpty()) {
        return Optional.empty();
      }
      StructField field = struct.apply(name);
      // The engine compares CHAR as if padded, and Spark compares what it pushes down as stored.
      if (onlySkips
          && CharVarcharUtils.getRawType(field.metadata()).exists(CharType.class ::isInstance)) {
        return Optional.empty();
      }
      type = field.dataType();
    }
    return Optional.of(new Operand(
        Arrays.stream(names).map(Conditions::quoted).collect(Collectors.joining(".")), type));
  }
}
