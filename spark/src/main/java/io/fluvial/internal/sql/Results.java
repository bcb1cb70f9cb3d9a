package io.fluvial.internal.sql;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fluvial.internal.arrow.Rows;
import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.sql.DeltaStatement.Kind;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Snapshot;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayBasedMapData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/** What the engine reports of a statement, in Delta Spark's columns. What it lacks is null. */
final class Results {
  private static final String HISTORY = """
      version BIGINT, timestamp TIMESTAMP, userId STRING, userName STRING, operation STRING,
      operationParameters MAP<STRING, STRING>,
      job STRUCT<jobId: STRING, jobName: STRING, jobRunId: STRING, runId: STRING,
                 jobOwnerId: STRING, triggerType: STRING>,
      notebook STRUCT<notebookId: STRING>, clusterId STRING, readVersion BIGINT,
      isolationLevel STRING, isBlindAppend BOOLEAN, operationMetrics MAP<STRING, STRING>,
      userMetadata STRING, engineInfo STRING""";
  private static final String DETAIL = """
      format STRING, id STRING, name STRING, description STRING, location STRING,
      createdAt TIMESTAMP, lastModified TIMESTAMP, partitionColumns ARRAY<STRING>,
      clusteringColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT,
      properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT,
      tableFeatures ARRAY<STRING>""";
  private static final String REWRITE = """
      path STRING,
      metrics STRUCT<numFilesAdded: BIGINT, numFilesRemoved: BIGINT, filesAdded: %1$s,
        filesRemoved: %1$s, partitionsOptimized: BIGINT,
        zOrderStats: STRUCT<strategyName: STRING, inputCubeFiles: %2$s, inputOtherFiles: %2$s,
          inputNumCubes: BIGINT, mergedFiles: %2$s, numOutputCubes: BIGINT, mergedNumCubes: BIGINT>,
        clusteringStats: STRUCT<inputZCubeFiles: %3$s, inputOtherFiles: %3$s,
          inputNumZCubes: BIGINT, mergedFiles: %3$s, numOutputZCubes: BIGINT>,
        numBins: BIGINT, numBatches: BIGINT, totalConsideredFiles: BIGINT,
        totalFilesSkipped: BIGINT, preserveInsertionOrder: BOOLEAN,
        numFilesSkippedToReduceWriteAmplification: BIGINT,
        numBytesSkippedToReduceWriteAmplification: BIGINT, startTimeMs: BIGINT, endTimeMs: BIGINT,
        totalClusterParallelism: BIGINT, totalScheduledTasks: BIGINT,
        autoCompactParallelismStats: STRUCT<maxClusterActiveParallelism: BIGINT,
          minClusterActiveParallelism: BIGINT, maxSessionActiveParallelism: BIGINT,
          minSessionActiveParallelism: BIGINT>,
        deletionVectorStats: STRUCT<numDeletionVectorsRemoved: BIGINT,
          numDeletionVectorRowsRemoved: BIGINT>,
        numTableColumns: BIGINT, numTableColumnsWithStats: BIGINT>""";
  private static final String SIZES =
      "STRUCT<min: BIGINT, max: BIGINT, avg: DOUBLE, totalFiles: BIGINT, totalSize: BIGINT>";
  private static final String RESTORE = """
      table_size_after_restore BIGINT, num_of_files_after_restore BIGINT, num_removed_files BIGINT,
      num_restored_files BIGINT, removed_files_size BIGINT, restored_files_size BIGINT""";
  private static final String CLONE = """
      source_table_size BIGINT, source_num_of_files BIGINT, num_removed_files BIGINT,
      num_copied_files BIGINT, removed_files_size BIGINT, copied_files_size BIGINT""";

  private Results() {}

  static StructType schema(Kind kind) {
    return switch (kind) {
      case HISTORY -> StructType.fromDDL(HISTORY);
      case DETAIL -> StructType.fromDDL(DETAIL);
      case VACUUM -> StructType.fromDDL("path STRING");
      case OPTIMIZE, REORG ->
        StructType.fromDDL(REWRITE.formatted(
            SIZES, "STRUCT<num: BIGINT, size: BIGINT>", "STRUCT<numFiles: BIGINT, size: BIGINT>"));
      case RESTORE -> StructType.fromDDL(RESTORE);
      case CLONE -> StructType.fromDDL(CLONE);
      case CONVERT, GENERATE, ALTER -> new StructType();
    };
  }

  static Rows of(Kind kind, JsonNode reply, Log log, String name) {
    String path = log.location().hadoopPath();
    int folderLength = reply.get("location").asText().length();
    for (JsonNode each : reply.get("rows")) {
      ObjectNode row = (ObjectNode) each;
      if (kind == Kind.DETAIL) {
        addDetail(row.put("location", path), log.latest(), name);
      } else if (kind == Kind.VACUUM) {
        row.put("path", path + row.get("path").asText().substring(folderLength));
      }
    }
    return rows(schema(kind), reply.get("rows").valueStream());
  }

  static Rows ofRewrite(Commit commit, Log log, long startMillis) {
    ObjectNode known = JsonNodeFactory.instance.objectNode();
    commit.metrics().forEach(known::put);
    ObjectNode row = known.objectNode().put("path", log.location().hadoopPath());
    row.set("metrics", rewriteMetrics(known, startMillis));
    return rows(schema(Kind.OPTIMIZE), Stream.of(row));
  }

  private static Rows rows(StructType schema, Stream<JsonNode> rows) {
    return new Rows(schema, rows.map(row -> (InternalRow) value(row, schema)).toList());
  }

  private static void addDetail(ObjectNode row, Snapshot snapshot, String name) {
    if (name != null) {
      row.put("name", name);
    }
    ArrayNode clustering = row.putArray("clusteringColumns");
    for (List<String> names : snapshot.clusteringColumns()) {
      clustering.add(
          names.stream().map(QuotingUtils::quoteIfNeeded).collect(Collectors.joining(".")));
    }
  }

  private static ObjectNode rewriteMetrics(ObjectNode known, long startMillis) {
    ObjectNode metrics = known.deepCopy();
    addSizes(metrics, "Added", known.get("minFileSize"), known.get("maxFileSize"));
    addSizes(metrics, "Removed", known.get("minRemovedFileSize"), known.get("maxRemovedFileSize"));
    metrics.set("numBins", known.get("numBatches"));
    metrics.set("deletionVectorStats", known);
    return metrics.put("startTimeMs", startMillis).put("endTimeMs", System.currentTimeMillis());
  }

  private static void addSizes(ObjectNode metrics, String verb, JsonNode min, JsonNode max) {
    long files = metrics.path("num" + verb + "Files").asLong();
    long bytes = metrics.path("num" + verb + "Bytes").asLong();
    ObjectNode sizes = metrics.put("numFiles" + verb, files).putObject("files" + verb);
    sizes.put("totalFiles", files).put("totalSize", bytes).put("avg", 0);
    if (files > 0) {
      sizes.put("avg", (double) bytes / files).<ObjectNode>set("min", min).set("max", max);
    }
  }

  /** As an InternalRow holds it. */
  private static Object value(JsonNode json, DataType type) {
    if (json == null || json.isNull()) {
      return null;
    }
    if (type instanceof StructType struct) {
      return new GenericInternalRow(
          Arrays.stream(struct.fields())
              .map(field -> value(json.get(field.name()), field.dataType()))
              .toArray());
    }
    if (type instanceof ArrayType array) {
      return new GenericArrayData(
          json.valueStream().map(element -> value(element, array.elementType())).toArray());
    }
    if (type instanceof MapType map) {
      Object[] keys =
          json.propertyStream().map(Map.Entry::getKey).map(UTF8String::fromString).toArray();
      Object[] values = json.valueStream().map(each -> value(each, map.valueType())).toArray();
      return new ArrayBasedMapData(new GenericArrayData(keys), new GenericArrayData(values));
    }
    return switch (type.typeName()) {
      case "string" -> UTF8String.fromString(json.asText());
      case "boolean" -> json.asBoolean();
      case "integer" -> json.asInt();
      case "double" -> json.asDouble();
      default -> json.asLong();
    };
  }
}
