package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Snapshot;
import io.fluvial.internal.write.NewTable;
import io.fluvial.internal.write.NewTable.Statement;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogUtils;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.command.CreateTableLikeCommand;

/** CREATE TABLE LIKE. Spark's own would copy a catalog entry, which has no columns. */
public final class TableLike {
  private TableLike() {}

  public static boolean concernsUs(SparkSession spark, CreateTableLikeCommand like) {
    return sourceOf(spark, like).isPresent()
        || (like.provider().isDefined() && Providers.isOurs(like.provider().get()));
  }

  public static void create(SparkSession spark, CreateTableLikeCommand like) {
    Optional<Address> source = sourceOf(spark, like);
    String provider =
        like.provider().isDefined() ? like.provider().get() : source.orElseThrow().provider();
    if (!Providers.isOurs(provider) || like.fileFormat().inputFormat().isDefined()) {
      throw Errors.unsupported(
          "only a Delta table can be made LIKE a Delta table. Use CREATE TABLE ... AS SELECT with "
          + "LIMIT 0.");
    }
    String location = like.fileFormat().locationUri().isDefined()
        ? CatalogUtils.URIToString(like.fileFormat().locationUri().get())
        : null;
    Placement placement = Placement.of(
        spark, Scala.toJava(like.targetTable().nameParts()), location, provider, Map.of());
    if (like.ifNotExists() && placement.isTaken()) {
      return;
    }
    placement.require(Statement.CREATE);
    Map<String, String> properties = Address.toJava(like.properties());
    NewTable table = source.isPresent()
        ? like(source.get().log().latest(), properties)
        : like(
              spark.sessionState().catalog().getTempViewOrPermanentTableMetadata(
                  like.sourceTable()),
              properties);
    TableCreator.commit(spark, placement, table);
  }

  private static Optional<Address> sourceOf(SparkSession spark, CreateTableLikeCommand like) {
    return TableNames.find(spark, Scala.toJava(like.sourceTable().nameParts()));
  }

  private static NewTable like(Snapshot source, Map<String, String> more) {
    Map<String, String> properties =
        Engine.texts(Engine.call("snapshot.propertiesForAnother", "snapshot", source.handle()));
    properties.keySet().removeIf(Definitions::isStorage);
    properties.putAll(more);
    return new NewTable(
        Statement.CREATE, source.storedSchema().json(), source.partitionColumns(),
        source.clusteringColumns().stream().map(SqlText::path).toList(), properties, Map.of(),
        source.comment().orElse(null));
  }

  private static NewTable like(CatalogTable source, Map<String, String> properties) {
    return new NewTable(
        Statement.CREATE,
        CharVarcharUtils.replaceCharVarcharWithStringInSchema(source.schema()).json(),
        Scala.toJava(source.partitionColumnNames()), List.of(), properties, Map.of(), null);
  }
}
