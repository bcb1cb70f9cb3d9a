package io.fluvial.internal.rows;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.read.Caches;
import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.QueryScope;
import io.fluvial.internal.table.Resources;
import io.fluvial.internal.table.Schemas;
import io.fluvial.internal.table.Snapshot;
import io.fluvial.internal.write.Writes;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.reflect.ClassTag;
import scala.runtime.AbstractFunction2;
import scala.runtime.BoxedUnit;

/**
 * The engine's RowJob, on the driver. A first job stores the new rows and finds the old ones, a
 * second takes those out of their files, and one commit follows. Closing it before that deletes
 * what the tasks have written.
 */
final class RowJob implements AutoCloseable {
  private interface Work<T> extends Serializable {
    String run(TaskContext context, scala.collection.Iterator<T> items);
  }

  /**
   * Spark sends a task's function to the executors, which a Java lambda for Scala's is not fit
   * for.
   */
  private static final class Sent<T>
      extends AbstractFunction2<TaskContext, scala.collection.Iterator<T>, String>
      implements Serializable {
    private static final long serialVersionUID = 1;

    private final Work<T> work;

    Sent(Work<T> work) {
      this.work = work;
    }

    @Override
    public String apply(TaskContext context, scala.collection.Iterator<T> items) {
      return work.run(context, items);
    }
  }

  private final SparkSession spark;
  private final Log log;
  private final Handle handle;
  private final boolean isRepeat;
  private StructType schema;
  private RowTask.Plan plan;

  RowJob(SparkSession spark, Snapshot snapshot, String operation) {
    this.spark = spark;
    log = snapshot.log();
    schema = snapshot.storedSchema();
    JsonNode reply = Engine.call(
        "rows.begin", "table", log.handle(), "snapshot", snapshot.handle(), "transaction",
        CommitOptions.of(spark, CaseInsensitiveStringMap.empty()), "operation", operation);
    handle = new Handle(reply.get("handle"));
    isRepeat = reply.get("isRepeat").asBoolean();
  }

  /** A condition as the history lists it. */
  static Map<String, String> predicateParameter(String condition) {
    return Map.of("predicate", JsonNodeFactory.instance.arrayNode().add(condition).toString());
  }

  /** From the reply of a call that commits. */
  static Commit committed(SparkSession spark, Log log, JsonNode reply) {
    Commit commit = Commit.of(reply);
    CommitOptions.spendSessionVersion(spark);
    if (commit.committed()) {
      Caches.refresh(spark, log);
    }
    return commit;
  }

  /** Whether the table has the session's txnVersion, so that only {@link #commit} is left. */
  boolean isRepeat() {
    return isRepeat;
  }

  /** The stored schema that the commit will leave. */
  StructType schema() {
    return schema;
  }

  /** Adds what these schemas have and the table lacks, as part of the commit. */
  void evolve(List<StructType> incoming) {
    List<String> schemas = incoming.stream().map(each -> bare(each).json()).toList();
    schema = Schemas.parse(Engine.call("rows.evolve", "job", handle, "schemas", schemas).asText());
  }

  RowTask.Plan plan(List<Clause> clauses, boolean allowsSeveralMatches) {
    if (clauses.stream().anyMatch(Clause::writes)) {
      Writes.requireFormulasFreeOfZone(spark, schema);
    }
    JsonNode text = Engine.call(
        "rows.plan", "job", handle, "clauses", clauses, "allowsSeveralMatches",
        allowsSeveralMatches, "compression", spark.sessionState().conf().parquetCompressionCodec());
    plan =
        new RowTask.Plan(log.location(), Resources.ofTask(spark), text.asText(), schema, clauses);
    return plan;
  }

  /** Runs the first job, on rows of {@link Branch#select}. */
  @SuppressWarnings("serial") // Only Spark deserialises the lambda.
  void write(RDD<InternalRow> rows) {
    RowTask.Plan told = plan;
    run(rows, (context, part) -> RowTask.write(told, context, part), this::takeRows);
  }

  /** For a first job that Spark has run itself. */
  void takeRows(List<String> outputs) {
    Engine.call("rows.takeRows", "job", handle, "outputs", outputs);
  }

  /** Runs the second job, and commits. {@code scope} knows what the first has read. */
  Commit commit(Map<String, String> parameters, Map<String, Long> metrics, QueryScope scope) {
    if (!isRepeat) {
      changeFiles();
    }
    return committed(
        spark, log,
        Engine.call(
            "rows.commit", "job", handle, "parameters", parameters, "metrics", metrics, "reads",
            scope.readsOf(log)));
  }

  @Override
  public void close() {
    handle.close();
  }

  /** A source's comments, defaults and mapping are no business of the target's. */
  private static DataType bare(DataType type) {
    if (type instanceof StructType struct) {
      return new StructType(
          Arrays.stream(struct.fields())
              .map(field -> DataTypes.createStructField(field.name(), bare(field.dataType()), true))
              .toArray(StructField[] ::new));
    }
    if (type instanceof ArrayType array) {
      return new ArrayType(bare(array.elementType()), true);
    }
    return type instanceof MapType map
        ? new MapType(bare(map.keyType()), bare(map.valueType()), true)
        : type;
  }

  @SuppressWarnings("serial") // Only Spark deserialises the lambda.
  private void changeFiles() {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    List<String> tasks =
        Engine.call("rows.planFileTasks", "job", handle, "cores", context.defaultParallelism())
            .valueStream()
            .map(JsonNode::asText)
            .toList();
    if (tasks.isEmpty()) {
      return;
    }
    RowTask.Plan told = plan;
    run(context.parallelize(tasks, tasks.size()).rdd(),
        (task, work)
            -> RowTask.changeFiles(told, work.next()),
        outputs -> Engine.call("rows.takeFiles", "job", handle, "outputs", outputs));
  }

  /**
   * Spark reports one attempt of each task, so the files of others are never committed. Those that
   * it has reported are taken even if the job fails, to be deleted.
   */
  private <T> void run(RDD<T> items, Work<T> work, Consumer<List<String>> take) {
    Map<Object, String> outputs = new ConcurrentSkipListMap<>();
    try {
      spark.sparkContext().runJob(items, new Sent<>(work), (Object index, String output) -> {
        outputs.put(index, output);
        return BoxedUnit.UNIT;
      }, ClassTag.apply(String.class));
    } catch (Throwable failure) {
      try {
        take.accept(List.copyOf(outputs.values()));
      } catch (RuntimeException second) {
        failure.addSuppressed(second);
      }
      throw failure;
    }
    take.accept(List.copyOf(outputs.values()));
  }
}
