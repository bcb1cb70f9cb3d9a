package io.fluvial.internal.write;

import io.fluvial.internal.sql.SqlText;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.connector.distributions.Distribution;
import org.apache.spark.sql.connector.distributions.Distributions;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VariantType;

/** How Spark deals a write's rows to its tasks. */
record Shuffle(Distribution distribution, long taskBytes) {
  static final Shuffle NONE = new Shuffle(Distributions.unspecified(), 0);

  /** None, unless Delta's optimised write is asked for. */
  static Shuffle of(WriterOptions options, PlannedTable table, StructType rows) {
    if (!options.optimizesWrite(table.properties())) {
      return NONE;
    }
    List<StructField> keys =
        Arrays.stream(rows.fields())
            .filter(
                field -> table.partitionColumns().stream().anyMatch(field.name()::equalsIgnoreCase))
            .toList();
    if (keys.isEmpty()) {
      // Spark shuffles only by some column. Any will do, since it splits the parts that are large.
      keys = Arrays.stream(rows.fields())
                 .filter(field -> field.dataType() instanceof AtomicType)
                 .filter(field -> !(field.dataType() instanceof VariantType))
                 .limit(1)
                 .toList();
    }
    Expression[] columns = keys.stream()
                               .map(field -> Expressions.column(SqlText.name(field.name())))
                               .toArray(Expression[] ::new);
    return keys.isEmpty() ? NONE
                          : new Shuffle(Distributions.clustered(columns), options.shuffledBytes());
  }
}
