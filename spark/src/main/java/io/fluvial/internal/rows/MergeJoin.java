package io.fluvial.internal.rows;

import io.fluvial.internal.table.Scala;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/** Pairs a merge's target and source rows, while reading and moving little of the target. */
final class MergeJoin {
  /** Up to this size a broadcast is cheaper than shuffling a target, and fits in memory. */
  private static final long BROADCAST_BYTES = 32 << 20;

  /** A part of the condition that equates the two sides. */
  private record Key(Expression target, Expression source, boolean nullsAreEqual) {}

  private final Target target;
  private final Expression on;
  private final List<Expression> ofTargetAlone = new ArrayList<>();
  private final List<Key> boundingKeys = new ArrayList<>();
  private final Alias sourceMark = Trees.alias(Trees.TRUE, "(has source)");
  private boolean hasKeys;

  MergeJoin(Target target, LogicalPlan source, Expression on) {
    this.target = target;
    this.on = on;
    AttributeSet ofTarget = target.rows().outputSet();
    for (Expression part : Trees.conjuncts(on)) {
      if (part.references().subsetOf(ofTarget)) {
        ofTargetAlone.add(part);
      } else if (part instanceof EqualTo || part instanceof EqualNullSafe) {
        Expression left = part.children().head();
        Expression right = part.children().last();
        boolean nullsAreEqual = part instanceof EqualNullSafe;
        for (Key key :
             List.of(new Key(left, right, nullsAreEqual), new Key(right, left, nullsAreEqual))) {
          if (readsOnly(key.target, ofTarget) && readsOnly(key.source, source.outputSet())) {
            addKey(key);
          }
        }
      }
    }
  }

  /** The expressions whose values {@link #rows} needs from the source. */
  List<Expression> sourceKeys() {
    return boundingKeys.stream().map(Key::source).toList();
  }

  Expression hasTarget() {
    return new IsNotNull(target.fileNumber());
  }

  Expression hasSource() {
    return new IsNotNull(sourceMark.toAttribute());
  }

  /**
   * The matched pairs, and the rows without a match that are asked for.
   *
   * @param unmatchedTargets the conditions of the clauses for target rows without a match
   */
  LogicalPlan rows(
      MergeSource source, boolean wantsMatches, boolean wantsUnmatchedSources,
      List<Expression> unmatchedTargets, SQLConf conf) {
    List<Expression> mayMatch = new ArrayList<>(ofTargetAlone);
    for (int i = 0; i < boundingKeys.size(); i++) {
      Key key = boundingKeys.get(i);
      mayMatch.add(source.valuesOfKey(i).mayEqual(key.target, key.nullsAreEqual));
    }
    // The scan skips files by this, and other writers conflict only within it.
    Expression wanted = unmatchedTargets.stream().reduce(Trees.all(mayMatch), Or::new);
    LogicalPlan left = new Filter(wanted, target.rows());
    LogicalPlan right = with(source.rows(), List.of(sourceMark));
    long threshold = conf.autoBroadcastJoinThreshold();
    long limit = threshold < 0 ? -1 : Math.max(threshold, BROADCAST_BYTES);

    boolean broadcastsAll = !wantsUnmatchedSources && source.bytes() <= limit;
    if (!unmatchedTargets.isEmpty()) {
      JoinType type = wantsUnmatchedSources ? FullOuter$.MODULE$ : LeftOuter$.MODULE$;
      return join(left, right, type, on, broadcastsAll);
    }
    // Spark cannot broadcast a side whose unmatched rows are wanted, but its keys can thin out
    // the target before that is shuffled.
    if (!broadcastsAll && hasKeys && bytesOfKeys(source) <= limit) {
      left = matchedBy(left, source);
    }
    if (wantsMatches) {
      JoinType type = wantsUnmatchedSources ? RightOuter$.MODULE$ : Inner$.MODULE$;
      return join(left, right, type, on, broadcastsAll);
    }
    return with(
        join(right, left, LeftAnti$.MODULE$, on, false),
        Stream.of(target.fileNumber(), target.position())
            .map(absent -> Trees.standingFor(Trees.nullOf(absent.dataType()), absent))
            .toList());
  }

  private void addKey(Key key) {
    hasKeys = true;
    if (KeyValues.supports(key.target.dataType())
        && key.target.dataType().equals(key.source.dataType()) && cannotFail(key.target)
        && cannotFail(key.source)) {
      boundingKeys.add(key);
    }
  }

  private LogicalPlan matchedBy(LogicalPlan targets, MergeSource source) {
    LogicalRDD first = source.rows();
    LogicalPlan second = first.newInstance();
    Map<ExprId, Expression> renewed = new HashMap<>();
    for (int i = 0; i < first.output().size(); i++) {
      renewed.put(first.output().apply(i).exprId(), second.output().apply(i));
    }
    Expression condition = on.transformUp(Scala.rule(
        each
        -> each instanceof Attribute column ? renewed.getOrDefault(column.exprId(), each) : each));
    return join(targets, second, LeftSemi$.MODULE$, condition, true);
  }

  /** At most, of the source's columns that the condition reads. */
  private long bytesOfKeys(MergeSource source) {
    List<Attribute> read =
        Trees.columnsOf(source.rows()).stream().filter(on.references()::contains).toList();
    return read.stream().allMatch(column -> UnsafeRow.isFixedLength(column.dataType()))
        ? source.rowCount() * Long.BYTES * (read.size() + 1)
        : source.bytes();
  }

  private static LogicalPlan with(LogicalPlan rows, List<Alias> more) {
    List<NamedExpression> columns = new ArrayList<>(Trees.columnsOf(rows));
    columns.addAll(more);
    return Trees.project(columns, rows);
  }

  private static LogicalPlan join(
      LogicalPlan left, LogicalPlan right, JoinType type, Expression condition,
      boolean broadcastsRight) {
    HintInfo hint = broadcastsRight ? new HintInfo(Option.apply(BROADCAST$.MODULE$)) : null;
    return new Join(
        left, right, type, Option.apply(condition),
        new JoinHint(Option.empty(), Option.apply(hint)));
  }

  private static boolean readsOnly(Expression value, AttributeSet columns) {
    return !value.references().isEmpty() && value.references().subsetOf(columns);
  }

  /** Bounds are computed for all rows, also those that the rest of the condition rules out. */
  private static boolean cannotFail(Expression value) {
    return value instanceof Attribute
        || (value instanceof GetStructField member && cannotFail(member.child()))
        || (value instanceof Cast cast && Cast.canUpCast(cast.child().dataType(), cast.dataType())
            && cannotFail(cast.child()));
  }
}
