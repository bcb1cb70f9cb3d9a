package io.fluvial.internal.stream;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.exceptions.FluvialException;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Errors;
import java.util.Map;

/** The engine words a stream's remedies for those who keep its offsets. Here Spark keeps them. */
final class Remedies {
  static final String RESTART = "Call readStream again and restart the query";
  static final String NEW_STREAM = "a query with a new checkpointLocation";

  /** No phrase overlaps another, or is in any replacement. */
  private static final Map<String, String> PHRASES = Map.of(
      "Have it skip change commits, or start one that reads the change feed",
      "Restart it with the option skipChangeCommits, or start " + NEW_STREAM
          + " and the option readChangeFeed",
      "Open it again at its offset", RESTART, "open it again at its offset",
      "call readStream again and restart the query", "allowing schema changes",
      "with the option allowSchemaChanges", "a new stream", NEW_STREAM, " without that offset", "",
      "Give the text that the stream gave, unchanged",
      "Restart a query only with the sources that it had");

  private Remedies() {}

  /** As {@link Engine#call}. */
  static JsonNode call(String name, Object... members) {
    try {
      return Engine.call(name, members);
    } catch (FluvialException failure) {
      String message = failure.getMessage();
      for (Map.Entry<String, String> phrase : PHRASES.entrySet()) {
        message = message.replace(phrase.getKey(), phrase.getValue());
      }
      throw Errors.of(failure.code(), message);
    }
  }
}
