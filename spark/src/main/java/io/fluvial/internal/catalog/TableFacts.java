package io.fluvial.internal.catalog;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Snapshot;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.ClusterByTransform;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.Transform;

/** What Spark is told of a table, besides its columns. */
public final class TableFacts {
  private TableFacts() {}

  public static Transform[] partitioning(Snapshot snapshot) {
    List<NamedReference> clustering =
        snapshot.clusteringColumns().stream().map(SqlText::path).map(Expressions::column).toList();
    if (!clustering.isEmpty()) {
      return new Transform[] {new ClusterByTransform(Scala.seq(clustering))};
    }
    return snapshot.partitionColumns()
        .stream()
        .map(name -> Expressions.identity(SqlText.name(name)))
        .toArray(Transform[] ::new);
  }

  /** The log's, its protocol as Delta shows it, and those that Spark reserves. */
  public static Map<String, String> properties(FluvialTable table) {
    Snapshot snapshot = table.snapshot();
    Map<String, String> properties = new TreeMap<>(snapshot.properties());
    JsonNode protocol = snapshot.protocol();
    for (String version : List.of("minReaderVersion", "minWriterVersion")) {
      properties.put("delta." + version, protocol.get(version).asText());
    }
    for (JsonNode feature : protocol.path("writerFeatures")) {
      properties.put("delta.feature." + feature.asText(), "supported");
    }
    snapshot.comment().ifPresent(comment -> properties.put(TableCatalog.PROP_COMMENT, comment));
    properties.put(TableCatalog.PROP_LOCATION, table.log().location().hadoopPath());
    properties.put(TableCatalog.PROP_PROVIDER, Providers.FLUVIAL);
    properties.putAll(table.catalogProperties());
    return properties;
  }
}
