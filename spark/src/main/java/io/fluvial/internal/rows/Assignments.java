package io.fluvial.internal.rows;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Schemas;
import io.fluvial.internal.write.Lengths;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Assignment;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Seq;

/** What a SET or an INSERT assigns, resolved. */
final class Assignments {
  private static final String DEFAULT = "CURRENT_DEFAULT";

  /** By the names from a column down to a field. DEFAULT is empty. */
  private final Map<List<String>, Optional<Expression>> values = new LinkedHashMap<>();

  private final Target target;
  private final boolean evolves;
  private final Queries queries;
  private boolean isStar;

  private Assignments(Target target, boolean evolves, Queries queries) {
    this.target = target;
    this.evolves = evolves;
    this.queries = queries;
  }

  /**
   * @param visible the columns that the values may read
   * @param evolvingFrom the source, if the table may gain its columns and fields; else null
   */
  static Assignments of(
      Seq<Assignment> given, Target target, List<Attribute> visible, LogicalPlan evolvingFrom,
      Queries queries) {
    Assignments result = new Assignments(target, evolvingFrom != null, queries);
    List<Assignment> all = Scala.toJava(given);
    Iterator<Expression> resolved =
        queries
            .resolve(
                all.stream().map(Assignment::value).filter(v -> !isDefault(v, visible)).toList(),
                visible)
            .iterator();
    for (Assignment each : all) {
      result.put(
          result.pathOf(each.key(), evolvingFrom),
          isDefault(each.value(), visible) ? Optional.empty() : Optional.of(resolved.next()));
    }
    return result;
  }

  /** For {@code SET *} and {@code INSERT *}. */
  static Assignments ofStar(Target target, LogicalPlan source, boolean evolves, Queries queries) {
    Assignments result = new Assignments(target, evolves, queries);
    result.isStar = true;
    StructType table = target.snapshot().storedSchema();
    for (Attribute column : Trees.columnsOf(source)) {
      if (evolves || Trees.indexOf(table, column.name()) >= 0) {
        result.put(List.of(column.name()), Optional.of(column));
      }
    }
    for (StructField column : table.fields()) {
      if (!evolves && !Schemas.isComputed(column)
          && Trees.indexOf(source.schema(), column.name()) < 0) {
        throw Errors.of(
            Errors.SCHEMA_MISMATCH,
            ("the source has no column '%s', which * takes from it. Add it to the source, or name "
             + "the columns to set.")
                .formatted(column.name()));
      }
    }
    return result;
  }

  /** For each column or field that is assigned and that the source has, a schema of only that. */
  List<StructType> partsOf(StructType source) {
    List<StructType> parts = new ArrayList<>();
    for (List<String> path : values.keySet()) {
      if (has(source, path)) {
        parts.add((StructType) only(source, path));
      }
    }
    return parts;
  }

  /** {@code schema} is the table's stored one, after any evolution. */
  Branch branch(Expression condition, Clause.Action action, boolean isBySource, StructType schema) {
    for (List<String> path : values.keySet()) {
      if (!has(schema, path)) {
        throw noSuchColumn(path);
      }
    }
    SQLConf conf = queries.conf();
    boolean inserts = action == Clause.Action.INSERT;
    List<Integer> given = new ArrayList<>();
    List<Integer> unchanged = new ArrayList<>();
    List<Expression> row = new ArrayList<>();
    for (int i = 0; i < schema.size(); i++) {
      StructField column = schema.apply(i);
      List<String> path = List.of(column.name());
      boolean isSet = setsWithin(path);
      boolean isSupplied =
          isSet ? isDefaultAt(path) : inserts || column.metadata().contains(Schemas.FORMULA);
      if (isSupplied && !column.metadata().contains(DEFAULT)) {
        continue;
      }
      DataType type = column.dataType().asNullable();
      Expression old = inserts || i >= target.columns().size()
          ? Trees.nullOf(type)
          : new Conversion(conf, column.name(), true).apply(target.columns().get(i), type);
      Expression value = isSupplied
          ? defaultOf(column)
          : valueAt(path, old, inserts, new Conversion(conf, column.name(), evolves));
      Option<DataType> declared = CharVarcharUtils.getRawType(column.metadata());
      if (!isSet && !isSupplied) {
        unchanged.add(i);
      } else if (declared.isDefined() && !conf.charVarcharAsString()) {
        value = Lengths.checked(value, declared.get());
      }
      given.add(i);
      row.add(value);
    }
    return new Branch(condition, new Clause(action, isBySource, given, unchanged), row);
  }

  /** Spark evaluates it, as for an INSERT: it may read the session's time zone or user. */
  private Expression defaultOf(StructField column) {
    Expression value = SqlText.parse(queries.spark(), column.metadata().getString(DEFAULT));
    Cast typed = new Cast(value, column.dataType().asNullable(), Option.empty(), EvalMode.ANSI());
    return queries.resolve(List.of(typed), List.of()).get(0);
  }

  private Expression valueAt(
      List<String> path, Expression old, boolean inserts, Conversion conversion) {
    DataType type = old.dataType().asNullable();
    for (var entry : values.entrySet()) {
      if (isSame(entry.getKey(), path)) {
        Expression value = entry.getValue().orElse(Trees.nullOf(type));
        return conversion.overlay(value, type, isStar && evolves && !inserts ? old : null);
      }
    }
    if (!setsWithin(path)) {
      return old;
    }
    StructType struct = (StructType) type;
    List<Expression> fields = new ArrayList<>();
    for (int i = 0; i < struct.size(); i++) {
      List<String> inner = new ArrayList<>(path);
      inner.add(struct.apply(i).name());
      fields.add(valueAt(inner, Trees.member(old, i), inserts, conversion));
    }
    return Trees.struct(struct, fields);
  }

  private void put(List<String> path, Optional<Expression> value) {
    if (setsWithin(path) || values.keySet().stream().anyMatch(outer -> startsWith(path, outer))) {
      throw Errors.invalid(
          "'%s' is set twice, by itself or as part of a struct. Set it once.",
          String.join(".", path));
    }
    values.put(path, value);
  }

  private boolean setsWithin(List<String> path) {
    return values.keySet().stream().anyMatch(set -> startsWith(set, path));
  }

  private boolean isDefaultAt(List<String> path) {
    return values.entrySet().stream().anyMatch(
        entry -> isSame(entry.getKey(), path) && entry.getValue().isEmpty());
  }

  /** The key's names, without the table's qualifier. */
  private List<String> pathOf(Expression key, LogicalPlan evolvingFrom) {
    List<String> names = namesOf(key);
    List<String> qualifier = Scala.toJava(target.columns().get(0).qualifier());
    List<StructType> schemas = new ArrayList<>(List.of(target.snapshot().schema()));
    if (evolvingFrom != null) {
      schemas.add(evolvingFrom.schema());
    }
    for (StructType schema : schemas) {
      for (int skipped = Math.min(qualifier.size(), names.size() - 1); skipped >= 0; skipped--) {
        List<String> path = names.subList(skipped, names.size());
        if (startsWith(names, qualifier.subList(qualifier.size() - skipped, qualifier.size()))
            && has(schema, path)) {
          return path;
        }
      }
    }
    throw noSuchColumn(names);
  }

  private RuntimeException noSuchColumn(List<String> names) {
    return Errors.of(
        Errors.SCHEMA_MISMATCH,
        "cannot set '%s': the table has no such column, or field of a struct. Its columns are %s."
            .formatted(
                String.join(".", names),
                String.join(", ", target.snapshot().schema().fieldNames())));
  }

  private static List<String> namesOf(Expression key) {
    if (key instanceof UnresolvedAttribute name) {
      return Scala.toJava(name.nameParts());
    }
    if (key instanceof Attribute column) {
      return List.of(column.name());
    }
    throw Errors.invalid("cannot set %s. Name a column, or a field of a struct.", key.sql());
  }

  private static boolean isDefault(Expression value, List<Attribute> visible) {
    return value instanceof UnresolvedAttribute name && name.name().equalsIgnoreCase("DEFAULT")
        && visible.stream().noneMatch(column -> column.name().equalsIgnoreCase("DEFAULT"));
  }

  private static boolean has(DataType type, List<String> path) {
    if (path.isEmpty()) {
      return true;
    }
    return type instanceof StructType struct && Trees.indexOf(struct, path.get(0)) >= 0
        && has(fieldOf(struct, path).dataType(), path.subList(1, path.size()));
  }

  private static DataType only(DataType type, List<String> path) {
    if (path.isEmpty()) {
      return type;
    }
    StructField field = fieldOf((StructType) type, path);
    return new StructType().add(field.name(), only(field.dataType(), path.subList(1, path.size())));
  }

  private static StructField fieldOf(StructType struct, List<String> path) {
    return struct.apply(Trees.indexOf(struct, path.get(0)));
  }

  private static boolean isSame(List<String> path, List<String> other) {
    return path.size() == other.size() && startsWith(path, other);
  }

  private static boolean startsWith(List<String> path, List<String> start) {
    return start.size() <= path.size()
        && IntStream.range(0, start.size())
               .allMatch(i -> path.get(i).equalsIgnoreCase(start.get(i)));
  }
}
