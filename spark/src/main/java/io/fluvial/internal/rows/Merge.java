package io.fluvial.internal.rows;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Settings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.DeleteAction;
import org.apache.spark.sql.catalyst.plans.logical.InsertAction;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeAction;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.UpdateAction;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Seq;

/** Resolves and runs a MERGE. */
final class Merge {
  private enum When {
    MATCHED("matchedPredicates"),
    NOT_MATCHED("notMatchedPredicates"),
    NOT_MATCHED_BY_SOURCE("notMatchedBySourcePredicates");

    final String parameter;

    When(String parameter) {
      this.parameter = parameter;
    }
  }

  /** A WHEN clause. One that deletes has null assignments. */
  private record Step(
      When when, Optional<Expression> condition, Clause.Action action, Assignments assignments) {}

  private final Queries queries;
  private final Target target;
  private final LogicalPlan source;
  private final boolean evolves;
  private final Expression on;
  private final List<Step> steps = new ArrayList<>();

  Merge(MergeIntoTable given, Target target, Queries queries) {
    this.queries = queries;
    this.target = target;
    LogicalPlan from = queries.analyse(given.sourceTable());
    // A source that is made from the target's own DataFrame has the target's very attributes.
    AttributeSet shared = target.rows().outputSet().intersect(from.outputSet());
    source = renewing(shared, from);
    MergeIntoTable statement =
        (MergeIntoTable) given.transformExpressions(Scala.rule(each -> byNameIfIn(shared, each)));
    evolves = statement.withSchemaEvolution()
        || Settings.flag(queries.spark(), "schema.autoMerge.enabled", false);
    on = condition(statement.mergeCondition(), When.MATCHED);
    addSteps(When.MATCHED, statement.matchedActions());
    addSteps(When.NOT_MATCHED, statement.notMatchedActions());
    addSteps(When.NOT_MATCHED_BY_SOURCE, statement.notMatchedBySourceActions());
    if (steps.isEmpty()) {
      throw Errors.invalid("the merge has no WHEN clause. Give at least one.");
    }
  }

  Commit run(RowJob job) {
    if (evolves) {
      job.evolve(
          steps.stream()
              .filter(step -> step.assignments != null && step.when != When.NOT_MATCHED_BY_SOURCE)
              .flatMap(step -> step.assignments.partsOf(source.schema()).stream())
              .toList());
    }
    MergeJoin join = new MergeJoin(target, source, on);
    List<Step> matched = stepsOf(When.MATCHED);
    List<Branch> branches = branches(join, job.schema());
    boolean onlyDeletes = !matched.isEmpty() && matched.get(0).action == Clause.Action.DELETE
        && matched.get(0).condition.isEmpty();
    job.plan(Branch.clauses(branches), onlyDeletes);

    long started = System.nanoTime();
    try (MergeSource kept = new MergeSource(queries, source, used(branches), join.sourceKeys())) {
      Map<String, Long> metrics = Map.of(
          "numSourceRows", kept.rowCount(), "materializeSourceTimeMs",
          (System.nanoTime() - started) / 1_000_000);
      LogicalPlan pairs = join.rows(
          kept, !matched.isEmpty(), !stepsOf(When.NOT_MATCHED).isEmpty(),
          stepsOf(When.NOT_MATCHED_BY_SOURCE)
              .stream()
              .map(step -> step.condition.orElse(Trees.TRUE))
              .toList(),
          queries.conf());
      Project rows = Branch.select(branches, pairs, target, job.schema());
      return queries.run(byPartition(rows, job.schema()), "MERGE", changed -> {
        job.write(changed);
        return job.commit(parameters(), metrics, queries.scope());
      });
    }
  }

  private List<Branch> branches(MergeJoin join, StructType schema) {
    Map<When, Expression> sides = Map.of(
        When.MATCHED, new And(join.hasTarget(), join.hasSource()), When.NOT_MATCHED,
        new Not(join.hasTarget()), When.NOT_MATCHED_BY_SOURCE, new Not(join.hasSource()));
    List<Branch> branches = new ArrayList<>();
    for (Step step : steps) {
      // An If, since Spark may evaluate either side of an And first, and on any row.
      Expression applies = step.condition.isEmpty()
          ? sides.get(step.when)
          : new If(sides.get(step.when), step.condition.get(), Trees.FALSE);
      boolean isBySource = step.when == When.NOT_MATCHED_BY_SOURCE;
      branches.add(
          step.assignments == null
              ? Branch.of(applies, step.action, isBySource)
              : step.assignments.branch(applies, step.action, isBySource, schema));
    }
    List<Step> matched = stepsOf(When.MATCHED);
    if (!matched.isEmpty() && matched.get(matched.size() - 1).condition.isPresent()) {
      branches.add(Branch.of(sides.get(When.MATCHED), Clause.Action.KEEP, false));
    }
    return branches;
  }

  /** The source's columns that the statement reads. */
  private List<Attribute> used(List<Branch> branches) {
    List<Expression> all = new ArrayList<>(List.of(on));
    for (Branch branch : branches) {
      all.add(branch.condition());
      all.addAll(branch.values());
    }
    AttributeSet read = AttributeSet.apply(Scala.seq(all));
    return Trees.columnsOf(source).stream().filter(read::contains).distinct().toList();
  }

  /** Without this, each task of the join would write a file to each partition. */
  private LogicalPlan byPartition(Project rows, StructType schema) {
    if (rows.output().size() == Branch.FIRST_VALUE
        || !Settings.flag(queries.spark(), "merge.repartitionBeforeWrite.enabled", true)) {
      return rows;
    }
    List<Expression> keys = new ArrayList<>();
    for (String name : target.snapshot().partitionColumns()) {
      int index = Branch.FIRST_VALUE + Trees.indexOf(schema, name);
      Expression value = ((Alias) rows.projectList().apply(index)).child();
      // A retried task must send each row where its first attempt did.
      if (value.deterministic() && !value.foldable()) {
        keys.add(rows.output().apply(index));
      }
    }
    return keys.isEmpty()
        ? rows
        : new RebalancePartitions(Scala.seq(keys), rows, Option.empty(), Option.empty());
  }

  private Map<String, String> parameters() {
    Map<String, String> parameters = new HashMap<>(RowJob.predicateParameter(on.sql()));
    for (When when : When.values()) {
      ArrayNode clauses = JsonNodeFactory.instance.arrayNode();
      for (Step step : stepsOf(when)) {
        ObjectNode clause = clauses.addObject();
        step.condition.ifPresent(condition -> clause.put("predicate", condition.sql()));
        clause.put("actionType", step.action.name().toLowerCase(Locale.ROOT));
      }
      parameters.put(when.parameter, clauses.toString());
    }
    return parameters;
  }

  private void addSteps(When when, Seq<MergeAction> actions) {
    Clause.Action writing = when == When.NOT_MATCHED ? Clause.Action.INSERT : Clause.Action.UPDATE;
    for (MergeAction action : Scala.toJava(actions)) {
      if (stepsOf(when).stream().anyMatch(step -> step.condition.isEmpty())) {
        throw Errors.invalid(
            "a WHEN %s clause follows one without a condition, so it would never apply. Give all "
                + "but the last a condition.",
            when.name().replace('_', ' '));
      }
      Assignments assignments = assignments(action, when);
      steps.add(new Step(
          when,
          action.condition().isEmpty() ? Optional.empty()
                                       : Optional.of(condition(action.condition().get(), when)),
          assignments == null ? Clause.Action.DELETE : writing, assignments));
    }
  }

  private Assignments assignments(MergeAction action, When when) {
    LogicalPlan evolvingFrom = evolves ? source : null;
    if (action instanceof UpdateAction update) {
      return Assignments.of(update.assignments(), target, visible(when), evolvingFrom, queries);
    }
    if (action instanceof InsertAction insert) {
      return Assignments.of(insert.assignments(), target, visible(when), evolvingFrom, queries);
    }
    return action instanceof DeleteAction ? null
                                          : Assignments.ofStar(target, source, evolves, queries);
  }

  private Expression condition(Expression given, When when) {
    Expression condition = queries.resolveCondition(given, visible(when));
    if (!condition.deterministic() || SubqueryExpression.hasSubquery(condition)) {
      throw Errors.of(
          Errors.INVALID_EXPRESSION,
          ("the merge's condition %s has a subquery or is not deterministic. Compute it in the "
           + "source.")
              .formatted(condition.sql()));
    }
    return condition;
  }

  private List<Attribute> visible(When when) {
    List<Attribute> columns = new ArrayList<>();
    if (when != When.NOT_MATCHED) {
      columns.addAll(target.columns());
    }
    if (when != When.NOT_MATCHED_BY_SOURCE) {
      columns.addAll(Trees.columnsOf(source));
    }
    return columns;
  }

  private List<Step> stepsOf(When when) {
    return steps.stream().filter(step -> step.when == when).toList();
  }

  private static LogicalPlan renewing(AttributeSet taken, LogicalPlan rows) {
    return Trees.project(
        Trees.columnsOf(rows)
            .stream()
            .<NamedExpression>map(
                each -> taken.contains(each) ? Trees.standingFor(each, each.newInstance()) : each)
            .toList(),
        rows);
  }

  /**
   * Spark would take a Column of either side for the target's. By its name and alias it is found on
   * the right side, or refused as ambiguous.
   */
  private static Expression byNameIfIn(AttributeSet shared, Expression expression) {
    if (!(expression instanceof AttributeReference column) || !shared.contains(column)) {
      return expression;
    }
    List<String> names = Scala.toJava(column.qualifier());
    names.add(column.name());
    return new UnresolvedAttribute(Scala.seq(names));
  }
}
