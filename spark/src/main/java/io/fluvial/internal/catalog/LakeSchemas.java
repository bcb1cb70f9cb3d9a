package io.fluvial.internal.catalog;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.engine.Platform;
import io.fluvial.internal.sql.SqlText;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.analysis.NamespaceAlreadyExistsException;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.NamespaceChange;
import org.apache.spark.sql.connector.catalog.SupportsNamespaces;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A Fluvial catalog's schemas, as Spark's namespaces. */
public abstract class LakeSchemas implements SupportsNamespaces {
  static final String DEFAULT_SCHEMA = "default";

  private String name;
  private Lake lake;

  LakeSchemas() {}

  @Override
  public void initialize(String catalogName, CaseInsensitiveStringMap options) {
    Platform.requireSupported();
    String uri = options.getOrDefault("uri", System.getenv("FLUVIAL_CATALOG"));
    if (uri == null || uri.isBlank()) {
      throw Errors.invalid(
          "the catalog %1$s has no database. Set spark.sql.catalog.%1$s.uri to a file such as "
              + "lake.db, to postgresql://... or to a server's https://...",
          catalogName);
    }
    name = catalogName;
    lake =
        new Lake(catalogName, uri, options.getOrDefault("token", System.getenv("FLUVIAL_TOKEN")));
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String[] defaultNamespace() {
    return new String[] {DEFAULT_SCHEMA};
  }

  @Override
  public String[][] listNamespaces() {
    return lake.schemas()
        .stream()
        .map(schema -> new String[] {schema.get("schema_name").asText()})
        .toArray(String[][] ::new);
  }

  @Override
  public String[][] listNamespaces(String[] namespace) throws NoSuchNamespaceException {
    if (namespace.length == 0) {
      return listNamespaces();
    }
    require(namespace);
    return new String[0][];
  }

  @Override
  public Map<String, String> loadNamespaceMetadata(String[] namespace)
      throws NoSuchNamespaceException {
    JsonNode schema = require(namespace);
    Map<String, String> facts = new HashMap<>();
    for (String key : List.of(PROP_LOCATION, PROP_COMMENT)) {
      facts.compute(key, (same, absent) -> schema.path(key).textValue());
    }
    return facts;
  }

  @Override
  public void createNamespace(String[] namespace, Map<String, String> facts)
      throws NamespaceAlreadyExistsException {
    if (namespaceExists(namespace)) {
      throw new NamespaceAlreadyExistsException(namespace);
    }
    if (namespace.length != 1
        || !List.of(PROP_LOCATION, PROP_COMMENT, PROP_OWNER).containsAll(facts.keySet())) {
      throw Errors.unsupported(
          "schemas of %s do not nest, and have no properties. Give one name, and at most a COMMENT "
              + "and a LOCATION.",
          name);
    }
    String comment = facts.containsKey(PROP_COMMENT)
        ? " COMMENT " + SqlText.string(facts.get(PROP_COMMENT))
        : "";
    String location =
        facts.containsKey(PROP_LOCATION) ? locationClause(facts.get(PROP_LOCATION)) : "";
    lake.run("CREATE SCHEMA " + SqlText.name(namespace[0]) + comment + location, Optional.empty());
  }

  @Override
  public void alterNamespace(String[] namespace, NamespaceChange... changes)
      throws NoSuchNamespaceException {
    require(namespace);
    if (changes.length != 1 || !(changes[0] instanceof NamespaceChange.SetProperty set)
        || !set.property().equals(PROP_LOCATION)) {
      throw Errors.unsupported(
          "of a schema of %s only the location can change. Use SET LOCATION.", name);
    }
    lake.run(
        "ALTER SCHEMA " + SqlText.name(namespace[0]) + " SET" + locationClause(set.value()),
        Optional.empty());
  }

  @Override
  public boolean dropNamespace(String[] namespace, boolean cascade)
      throws NoSuchNamespaceException {
    Optional<String> folder =
        Optional.ofNullable(require(namespace).path(PROP_LOCATION).textValue());
    lake.run("DROP SCHEMA " + SqlText.name(namespace[0]) + (cascade ? " CASCADE" : ""), folder);
    return true;
  }

  Lake lake() {
    return lake;
  }

  JsonNode require(String[] namespace) throws NoSuchNamespaceException {
    Optional<JsonNode> schema =
        namespace.length == 1 ? lake.schema(namespace[0]) : Optional.empty();
    return schema.orElseThrow(() -> new NoSuchNamespaceException(namespace));
  }

  String locationClause(String path) {
    return " LOCATION " + SqlText.string(lake.chosen(SparkSession.active(), path).uri());
  }
}
