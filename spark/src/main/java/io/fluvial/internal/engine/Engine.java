package io.fluvial.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.Reference;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.TaskContext;

/** Calls the C++ engine. The calls are those of spark/native. */
public final class Engine {
  private static final ObjectMapper MAPPER = new ObjectMapper(
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
          .build());

  /** The engine words its remedies for the command line. */
  private static final Map<String, String> REMEDIES = Map.of(
      "with --merge-schema", "with the option mergeSchema", "with --overwrite-schema",
      "with the mode overwrite and the option overwriteSchema", "with fluvial convert",
      "with CONVERT TO DELTA", "(--force)", "(spark.fluvial.retentionDurationCheck.enabled=false)",
      " (fluvial import)", "", ", as SplitSql gives them", "", "(fluvial optimize --zorder-by)",
      "(OPTIMIZE with ZORDER BY)");

  private Engine() {}

  /**
   * The request's members are given as names and values in turn. A value is whatever Jackson
   * writes, such as a record or a {@link Handle}; a null is left out.
   */
  public static JsonNode call(String name, Object... members) {
    NativeLibrary.load();
    Map<Object, Object> request = new LinkedHashMap<>();
    for (int i = 0; i < members.length; i += 2) {
      if (members[i + 1] != null) {
        request.put(members[i], members[i + 1]);
      }
    }
    try {
      byte[] bytes = answer(name.getBytes(UTF_8), MAPPER.writeValueAsBytes(request));
      if (bytes == null) {
        throw new OutOfMemoryError("There is no room for the reply of Fluvial's call " + name);
      }
      JsonNode reply = MAPPER.readTree(bytes);
      if (reply.has("code")) {
        throw failure(reply.get("code").asInt(), reply.get("message").asText());
      }
      return reply.get("value");
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    } finally {
      Reference.reachabilityFence(members); // The collector would close their handles.
    }
  }

  /** A part of a reply as a record, list or map. */
  public static <T> T convert(JsonNode node, Class<T> type) {
    return MAPPER.convertValue(node, type);
  }

  public static Map<String, String> texts(JsonNode object) {
    Map<String, String> texts = new LinkedHashMap<>();
    object.properties().forEach(entry -> texts.put(entry.getKey(), entry.getValue().asText()));
    return texts;
  }

  private static RuntimeException failure(int code, String message) {
    if (code == Errors.CANCELLED) {
      // Spark tells a stopped task or query from a failed one by these.
      TaskContext task = TaskContext.get();
      if (task != null) {
        task.killTaskIfInterrupted();
      }
      if (Thread.interrupted()) {
        throw Errors.sneaky(new InterruptedException(message));
      }
    }
    for (Map.Entry<String, String> remedy : REMEDIES.entrySet()) {
      message = message.replace(remedy.getKey(), remedy.getValue());
    }
    return Errors.of(code, message);
  }

  /** The engine asks this during long work. */
  private static boolean isStopRequested() {
    TaskContext task = TaskContext.get();
    return Thread.currentThread().isInterrupted() || (task != null && task.isInterrupted());
  }

  private static native byte[] answer(byte[] name, byte[] request);
}
