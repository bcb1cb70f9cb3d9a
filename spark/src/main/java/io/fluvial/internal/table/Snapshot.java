package io.fluvial.internal.table;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.spark.sql.types.StructType;
import org.slf4j.LoggerFactory;

/** One version of a table, on the driver. It never changes. */
public final class Snapshot {
  private final Log log;
  private final Handle handle;
  private final JsonNode facts;
  private final StructType storedSchema;

  Snapshot(Log log, JsonNode facts) {
    this.log = log;
    this.facts = facts;
    handle = new Handle(facts.get("handle"));
    storedSchema = Schemas.parse(metadata("schemaString").asText());
    texts(facts.get("notices")).forEach(LoggerFactory.getLogger(Snapshot.class)::warn);
  }

  public Log log() {
    return log;
  }

  /** A request's "snapshot". */
  public Handle handle() {
    return handle;
  }

  public long version() {
    return facts.get("version").asLong();
  }

  public String tableId() {
    return metadata("id").asText();
  }

  public Optional<String> comment() {
    return Optional.ofNullable(metadata("description").textValue());
  }

  /** As the log has it, with the fields' metadata for mapping, generation and identity. */
  public StructType storedSchema() {
    return storedSchema;
  }

  /** Without Delta's own metadata, which must not travel with the rows into another table. */
  public StructType schema() {
    return Schemas.withoutDeltaMetadata(storedSchema);
  }

  public List<String> partitionColumns() {
    return texts(metadata("partitionColumns"));
  }

  /** Each as the names from its top-level column down. */
  public List<List<String>> clusteringColumns() {
    List<List<String>> columns = new ArrayList<>();
    facts.path("clustering").forEach(names -> columns.add(texts(names)));
    return columns;
  }

  public Map<String, String> properties() {
    return Engine.texts(metadata("configuration"));
  }

  /** The action, as the log writes it. */
  public JsonNode protocol() {
    return facts.get("protocol");
  }

  public OptionalLong appVersion(String appId) {
    JsonNode version = Engine.call("snapshot.appVersion", "snapshot", handle, "appId", appId);
    return version.isNull() ? OptionalLong.empty() : OptionalLong.of(version.asLong());
  }

  private JsonNode metadata(String field) {
    return facts.get("metadata").path(field);
  }

  private static List<String> texts(JsonNode array) {
    return array.valueStream().map(JsonNode::asText).toList();
  }
}
