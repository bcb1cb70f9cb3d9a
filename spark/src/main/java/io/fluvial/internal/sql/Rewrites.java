package io.fluvial.internal.sql;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Resources;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.classic.SparkSession;
import scala.Function1;
import scala.collection.Iterator;
import scala.reflect.ClassTag;
import scala.runtime.BoxedUnit;

/** OPTIMIZE and REORG: the driver chooses files, tasks rewrite them, and one commit follows. */
final class Rewrites {
  private Rewrites() {}

  private record Task(TableLocation location, Resources resources, String rewrite)
      implements Function1<Iterator<String>, String>, Serializable {
    @Override
    public String apply(Iterator<String> files) {
      return Engine
          .call(
              "rewrite.run", "location", location, "resources", resources, "rewrite", rewrite,
              "files", files.next())
          .asText();
    }
  }

  static Commit run(SparkSession spark, String text, Log log, CommitOptions options) {
    JsonNode plan =
        Engine.call("rewrite.plan", "text", text, "table", log.handle(), "transaction", options);
    try (Handle job = new Handle(plan.get("handle"))) {
      List<String> groups = plan.get("tasks").valueStream().map(JsonNode::asText).toList();
      Task task = new Task(log.location(), Resources.ofTask(spark), plan.get("rewrite").asText());
      // A lone task would have one core, where the driver has all of its own.
      List<String> outputs = groups.size() > 1 ? runTasks(spark, log, task, groups) : null;
      return Commit.of(Engine.call("rewrite.commit", "job", job, "outputs", outputs));
    }
  }

  /** Spark reports one attempt of each task, so the files of others are never committed. */
  private static List<String> runTasks(
      SparkSession spark, Log log, Task task, List<String> groups) {
    Map<Object, String> outputs = new ConcurrentSkipListMap<>();
    try {
      spark.sparkContext().runJob(
          JavaSparkContext.fromSparkContext(spark.sparkContext())
              .parallelize(groups, groups.size())
              .rdd(),
          task, (Object index, String output) -> {
            outputs.put(index, output);
            return BoxedUnit.UNIT;
          }, ClassTag.apply(String.class));
    } catch (Exception failure) {
      Engine.call("rewrite.abort", "table", log.handle(), "outputs", List.copyOf(outputs.values()));
      throw failure;
    }
    return List.copyOf(outputs.values());
  }
}
