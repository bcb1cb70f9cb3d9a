package io.fluvial.internal.engine;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import org.slf4j.LoggerFactory;

/** The engine's CommitResult. */
public record
    Commit(long version, boolean committed, Map<String, Long> metrics, List<String> notices) {
  /** Also logs its notices. */
  public static Commit of(JsonNode reply) {
    Commit commit = Engine.convert(reply, Commit.class);
    commit.notices.forEach(LoggerFactory.getLogger(Commit.class)::warn);
    return commit;
  }
}
