package io.fluvial.internal.rows;

import io.fluvial.internal.table.Scala;
import java.io.Serializable;
import java.util.HashSet;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.util.TypeUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import scala.math.Ordering;

/** The values that a source has for one key of a join: all if they are few, and their range. */
final class KeyValues implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MOST_LISTED = 200;

  private final DataType type;
  private final HashSet<Object> listed = new HashSet<>();
  private boolean hasNull;
  private Object least;
  private Object greatest;
  private transient Ordering<Object> ordering;

  KeyValues(DataType type) {
    this.type = type;
  }

  /** Not floating-point numbers or collated text, whose equal values may differ. */
  static boolean supports(DataType type) {
    return type instanceof IntegralType || type instanceof DecimalType
        || List.of(DataTypes.StringType, DataTypes.DateType, DataTypes.TimestampType,
                   DataTypes.TimestampNTZType, DataTypes.BooleanType)
               .contains(type);
  }

  void add(Object value) {
    if (value == null) {
      hasNull = true;
      return;
    }
    if (ordering == null) {
      ordering = TypeUtils.getInterpretedOrdering(type);
    }
    if (least == null || ordering.lt(value, least)) {
      least = InternalRow.copyValue(value);
    }
    if (greatest == null || ordering.gt(value, greatest)) {
      greatest = InternalRow.copyValue(value);
    }
    if (listed.size() <= MOST_LISTED && !listed.contains(value)) {
      listed.add(InternalRow.copyValue(value));
    }
  }

  void addAll(KeyValues other) {
    hasNull |= other.hasNull;
    if (other.least != null) {
      other.listed.forEach(this::add);
      add(other.least);
      add(other.greatest);
    }
  }

  /** A condition that is true wherever {@code key} equals one of the values. */
  Expression mayEqual(Expression key, boolean nullsAreEqual) {
    Expression condition;
    if (listed.isEmpty()) {
      condition = Trees.FALSE;
    } else if (listed.size() <= MOST_LISTED) {
      condition = new In(key, Scala.seq(listed.stream().map(v -> new Literal(v, type)).toList()));
    } else {
      condition = new And(
          new GreaterThanOrEqual(key, new Literal(least, type)),
          new LessThanOrEqual(key, new Literal(greatest, type)));
    }
    return nullsAreEqual && hasNull ? new Or(condition, new IsNull(key)) : condition;
  }
}
