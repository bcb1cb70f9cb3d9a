package io.fluvial.internal.read;

import io.fluvial.internal.table.Resources;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Function;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.types.StructType;

/** A scan with all that was pushed into it. Its files are chosen when Spark first needs them. */
final class FluvialScan implements SupportsReportStatistics, SupportsRuntimeV2Filtering {
  /** Every task parses its condition, which a huge IN list does not repay. */
  private static final int MAX_TASK_CONDITION_CHARS = 100_000;
  private static final int MAX_SHOWN_CONDITION_CHARS = 500;

  private record Size(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

  private final SparkSession spark;
  private final ScanSource source;
  private final Layout layout;
  private final List<Predicate> predicates;
  private final String condition;
  private final Integer limit;
  private final Function<String, MicroBatchStream> stream;
  /**
   * Several nodes of a plan may share this scan, each with a filter of its own. Spark gives one to
   * {@link #filter} and at once calls {@link #toBatch}, so it holds for that batch alone.
   */
  private final ThreadLocal<String> runtimeCondition = new ThreadLocal<>();
  private ScanPlan plan;
  private volatile ScanPlan lastPlanned;
  /** Then its source says nothing of what is read. */
  private volatile boolean isOfStream;

  FluvialScan(
      SparkSession spark, ScanSource source, Layout layout, List<Predicate> predicates,
      String condition, Integer limit, Function<String, MicroBatchStream> stream) {
    this.spark = spark;
    this.source = source;
    this.layout = layout;
    this.predicates = predicates;
    this.condition = condition;
    this.limit = limit;
    this.stream = stream;
  }

  @Override
  public StructType readSchema() {
    return layout.output();
  }

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public String description() {
    String shown = condition == null || condition.length() <= MAX_SHOWN_CONDITION_CHARS
        ? condition
        : condition.substring(0, MAX_SHOWN_CONDITION_CHARS) + "...";
    return "Fluvial " + (isOfStream ? "stream" : source.description())
        + (shown == null ? "" : ", SkipsBy: [" + shown + "]")
        + (limit == null ? "" : ", Limit: " + limit)
        + ", ReadSchema: " + layout.output().simpleString();
  }

  /** As for Spark's own files, the columns take their share of the bytes by their types. */
  @Override
  public Statistics estimateStatistics() {
    if (isOfStream) {
      return new Size(OptionalLong.empty(), OptionalLong.empty());
    }
    double share = (layout.output().defaultSize() + 1.0) / (source.schema().defaultSize() + 1.0);
    double bytes = plan().bytes() * share * spark.sessionState().conf().fileCompressionFactor();
    return new Size(OptionalLong.of((long) Math.ceil(bytes)), plan().rows());
  }

  @Override
  public NamedReference[] filterAttributes() {
    return Arrays.stream(source.partitionSchema().fieldNames())
        .filter(name -> limit == null && layout.stored().getFieldIndex(name).isDefined())
        .map(name -> Expressions.column(Conditions.quoted(name)))
        .toArray(NamedReference[] ::new);
  }

  @Override
  public void filter(Predicate[] given) {
    runtimeCondition.set(
        Conditions.allOf(Conditions.implied(List.of(given), source.partitionSchema())));
  }

  @Override
  public Batch toBatch() {
    String narrowing = runtimeCondition.get();
    runtimeCondition.remove();
    return new Narrowed(this, narrowing);
  }

  @Override
  public MicroBatchStream toMicroBatchStream(String folder) {
    isOfStream = true;
    return stream.apply(folder);
  }

  @Override
  public CustomMetric[] supportedCustomMetrics() {
    return ScanMetrics.all();
  }

  @Override
  public CustomTaskMetric[] reportDriverMetrics() {
    return lastPlanned == null ? new CustomTaskMetric[0] : ScanMetrics.of(lastPlanned);
  }

  /** Spark reuses an exchange or a subquery over equal scans. */
  @Override
  public boolean equals(Object other) {
    return other instanceof FluvialScan scan && key().equals(scan.key());
  }

  @Override
  public int hashCode() {
    return key().hashCode();
  }

  private List<Object> key() {
    return Arrays.asList(source, layout, condition, limit);
  }

  private synchronized ScanPlan plan() {
    if (plan == null) {
      plan = source.plan(condition, limit, Packing.of(spark));
    }
    return plan;
  }

  private InputPartition[] partitions(String narrowing) {
    ScanPlan chosen = narrowing == null ? plan() : plan().where(narrowing, Packing.of(spark));
    lastPlanned = chosen;
    return chosen.partitions();
  }

  private ReaderFactory readers() {
    List<String> terms =
        source.isFeed() ? List.of() : Conditions.implied(predicates, layout.stored());
    String forTasks = Conditions.allOf(
        terms.stream().filter(term -> term.length() <= MAX_TASK_CONDITION_CHARS).toList());
    return new ReaderFactory(
        source.log().location(), Resources.ofTask(spark), plan().definition(), layout, forTasks,
        limit);
  }

  private record Narrowed(FluvialScan scan, String narrowing) implements Batch {
    @Override
    public InputPartition[] planInputPartitions() {
      return scan.partitions(narrowing);
    }

    @Override
    public PartitionReaderFactory createReaderFactory() {
      return scan.readers();
    }
  }
}
