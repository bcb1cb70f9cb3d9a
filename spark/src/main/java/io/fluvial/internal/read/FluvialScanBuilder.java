package io.fluvial.internal.read;

import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.types.StructType;

/** Takes what Spark pushes down. It only saves reading: Spark still filters and limits. */
final class FluvialScanBuilder
    implements SupportsPushDownV2Filters, SupportsPushDownRequiredColumns, SupportsPushDownLimit {
  private final SparkSession spark;
  private final ScanSource source;
  private final Consumer<String> recordRead;
  private final Function<String, MicroBatchStream> stream;
  private final StructType allColumns;
  private StructType output;
  private List<Predicate> predicates = List.of();
  private Integer limit;

  /** {@code stream} opens the source of a streaming query, given its folder in the checkpoint. */
  FluvialScanBuilder(
      SparkSession spark, ScanSource source, StructType allColumns, Consumer<String> recordRead,
      Function<String, MicroBatchStream> stream) {
    this.spark = spark;
    this.source = source;
    this.allColumns = allColumns;
    this.recordRead = recordRead;
    this.stream = stream;
  }

  @Override
  public Predicate[] pushPredicates(Predicate[] given) {
    predicates = List.of(given);
    return given;
  }

  @Override
  public Predicate[] pushedPredicates() {
    return predicates.stream()
        .filter(predicate -> Conditions.implied(predicate, skippingColumns()).isPresent())
        .toArray(Predicate[] ::new);
  }

  @Override
  public void pruneColumns(StructType required) {
    output = required;
  }

  @Override
  public boolean pushLimit(int rows) {
    if (predicates.isEmpty()) {
      limit = rows;
    }
    return limit != null;
  }

  @Override
  public Scan build() {
    String condition = Conditions.allOf(Conditions.implied(predicates, skippingColumns()));
    // A scan without a choice of columns is a stream's, or is only asked for its size.
    if (output != null) {
      recordRead.accept(condition == null ? "true" : condition);
    }
    Layout layout =
        Layout.of(output == null ? allColumns : output, source.schema(), source.isFeed());
    return new FluvialScan(spark, source, layout, predicates, condition, limit, stream);
  }

  private StructType skippingColumns() {
    return source.isFeed() ? source.partitionSchema() : source.schema();
  }
}
