package io.fluvial.internal.catalog;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Resources;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.classic.SparkSession;

/** A Fluvial catalog. Only the driver reaches it: executors work on a table's files alone. */
final class Lake {
  private final String sparkName;
  private final Handle handle;
  /** Null unless it is reached through one. */
  private final TableLocation server;

  Lake(String sparkName, String uri, String tokenOrNull) {
    this.sparkName = sparkName;
    server = TableLocation.isOfServer(uri)
        ? TableLocation.ofServer(SparkSession.active(), uri, tokenOrNull)
        : null;
    handle = new Handle(Engine.call(
        "catalog.open", "uri", uri, "storageOptions",
        server == null ? Map.of() : server.storageOptions()));
  }

  /** A table's or view's, or a free one. */
  record Name(Lake lake, String schema, String table) {
    boolean isTaken() {
      return !entry().isNull();
    }

    /** Empty for a view too. */
    Optional<String> folder() {
      return Optional.ofNullable(entry().path("location").textValue());
    }

    Optional<Address> find(SparkSession spark) {
      return folder().map(folder -> {
        TableLocation location = lake.locate(spark, folder);
        List<?> key = List.of(this, location, Resources.ofDriver(spark));
        return address(spark, Log.remembered(key, () -> open(spark, location, null)));
      });
    }

    /** Of a new table, whose first commit enters it. Without a folder it lies in its schema's. */
    Address target(SparkSession spark, String folderOrNull) {
      if (folderOrNull != null) {
        TableLocation location = lake.chosen(spark, folderOrNull);
        return address(spark, open(spark, location, location.uri()));
      }
      String near =
          lake.schema(schema).map(found -> found.path("location").textValue()).orElse("/");
      return address(spark, open(spark, lake.locate(spark, near), null));
    }

    /** {@code near} is in the table's store. */
    private Log open(SparkSession spark, TableLocation near, String folder) {
      JsonNode reply = Engine.call(
          "catalog.table", "catalog", lake.handle, "name", text(), "folder", folder,
          "storageOptions", near.storageOptions(), "resources", Resources.ofDriver(spark));
      Handle opened = new Handle(reply.get("handle"));
      return new Log(lake.locate(spark, reply.get("location").asText()), opened);
    }

    private Address address(SparkSession spark, Log log) {
      return new Address(spark, log, null, lake.sparkName + "." + text());
    }

    private JsonNode entry() {
      return Engine.call("catalog.find", "catalog", lake.handle, "name", text());
    }

    private String text() {
      return schema + "." + table;
    }
  }

  List<JsonNode> schemas() {
    return Engine.call("catalog.schemas", "catalog", handle).valueStream().toList();
  }

  Optional<JsonNode> schema(String name) {
    String folded = name.toLowerCase(Locale.ROOT);
    return schemas()
        .stream()
        .filter(each -> each.get("schema_name").asText().equals(folded))
        .findAny();
  }

  /** A statement on names, in the engine's SQL. It reaches no store but that of the folder. */
  JsonNode run(String text, Optional<String> folder) {
    SparkSession spark = SparkSession.active();
    return Engine.call(
        "catalog.run", "catalog", handle, "text", text, "resources", Resources.ofDriver(spark),
        "storageOptions",
        folder.map(each -> locate(spark, each).storageOptions()).orElse(Map.of()));
  }

  /** A LOCATION as the user wrote it, which a server reads in its own way. */
  TableLocation chosen(SparkSession spark, String path) {
    return server != null ? locate(spark, path) : TableLocation.of(spark, path, Map.of());
  }

  /** To a catalog a bare path is local, whatever Hadoop's default file system is. */
  private TableLocation locate(SparkSession spark, String folder) {
    if (server != null) {
      return new TableLocation(folder, server.storageOptions());
    }
    return TableLocation.of(spark, folder.startsWith("/") ? "file:" + folder : folder, Map.of());
  }
}
