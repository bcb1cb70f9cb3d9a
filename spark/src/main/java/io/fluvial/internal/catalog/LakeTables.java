package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.Settings;
import io.fluvial.internal.write.NewTable.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.StagingTableCatalog;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableCatalogCapability;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableInfo;

/** A Fluvial catalog's tables, for Spark. Its views are in DuckDB's SQL, so they are left out. */
public abstract class LakeTables extends LakeSchemas implements StagingTableCatalog {
  protected LakeTables() {}

  @Override
  public Set<TableCatalogCapability> capabilities() {
    return Definitions.CAPABILITIES;
  }

  @Override
  public Identifier[] listTables(String[] namespace) throws NoSuchNamespaceException {
    String[] schema = namespace.length == 0 ? defaultNamespace() : namespace;
    require(schema);
    return lake()
        .run("SHOW TABLES IN " + SqlText.name(schema[0]), Optional.empty())
        .valueStream()
        .filter(row -> !row.get("table_type").asText().equals("VIEW"))
        .map(row -> Identifier.of(schema, row.get("table_name").asText()))
        .toArray(Identifier[] ::new);
  }

  /** It reads no log, so that a damaged table can be dropped. */
  @Override
  public boolean tableExists(Identifier name) {
    return folderOf(name).isPresent();
  }

  @Override
  public Table loadTable(Identifier name) throws NoSuchTableException {
    return address(name).latest();
  }

  @Override
  public Table loadTable(Identifier name, String version) throws NoSuchTableException {
    Address address = address(name);
    return address.asOf(address.log().atVersion(Settings.parseNumber("the version", version, 0)));
  }

  @Override
  public Table loadTable(Identifier name, long micros) throws NoSuchTableException {
    Address address = address(name);
    return address.asOf(address.log().atMillis(Math.floorDiv(micros, 1000)));
  }

  @Override
  public Table createTable(Identifier name, TableInfo info) throws NoSuchNamespaceException {
    Map<String, String> properties = info.properties();
    String location = properties.get(TableCatalog.PROP_LOCATION);
    Set<String> ofAnyTable =
        Set.of(TableCatalog.PROP_LOCATION, TableCatalog.PROP_OWNER, PROP_PROVIDER, PROP_EXTERNAL);
    if (location != null && info.columns().length == 0
        && ofAnyTable.containsAll(properties.keySet())) {
      lake().run("CREATE TABLE " + text(name) + locationClause(location), Optional.of(location));
    } else {
      stageCreate(name, info).commitStagedChanges();
    }
    return null;
  }

  @Override
  public StagedTable stageCreate(Identifier name, TableInfo info) throws NoSuchNamespaceException {
    return stage(name, info, Statement.CREATE);
  }

  @Override
  public StagedTable stageReplace(Identifier name, TableInfo info) throws NoSuchNamespaceException {
    return stage(name, info, Statement.REPLACE);
  }

  @Override
  public StagedTable stageCreateOrReplace(Identifier name, TableInfo info)
      throws NoSuchNamespaceException {
    return stage(name, info, Statement.CREATE_OR_REPLACE);
  }

  @Override
  public Table alterTable(Identifier name, TableChange... changes) throws NoSuchTableException {
    Alterations.commit(address(name).latest(), changes);
    return loadTable(name);
  }

  @Override
  public boolean dropTable(Identifier name) {
    return drop(name, "");
  }

  @Override
  public boolean purgeTable(Identifier name) {
    return drop(name, " PURGE");
  }

  @Override
  public void renameTable(Identifier name, Identifier newName) {
    List<String> to = parts(newName);
    if (to.size() == 3 && to.get(0).equals(name())) {
      to.remove(0);
    }
    lake().run("ALTER TABLE " + text(name) + " RENAME TO " + SqlText.path(to), Optional.empty());
  }

  /** Empty if no table here could be so named, as Spark asks of delta.`/path`. */
  Optional<Lake.Name> nameOf(List<String> parts) {
    if (parts.isEmpty() || parts.size() > 2
        || parts.stream().anyMatch(part -> part.matches(".*[./:].*"))) {
      return Optional.empty();
    }
    return Optional.of(new Lake.Name(
        lake(), parts.size() == 2 ? parts.get(0) : DEFAULT_SCHEMA, parts.get(parts.size() - 1)));
  }

  private StagedTable stage(Identifier name, TableInfo info, Statement statement)
      throws NoSuchNamespaceException {
    require(name.namespace().length == 0 ? defaultNamespace() : name.namespace());
    String provider = info.properties().getOrDefault(PROP_PROVIDER, Providers.FLUVIAL);
    if (!Providers.isOurs(provider)) {
      throw Errors.unsupported(
          "%s holds only Delta tables, not %s. Write USING fluvial.", name(), provider);
    }
    if (nameOf(parts(name)).isEmpty()) {
      throw Errors.invalid(
          "%s cannot be a name in %s. Leave out its . / and :", text(name), name());
    }
    List<String> whole = parts(name);
    whole.add(0, name());
    return new StagedCreation(SparkSession.active(), whole, info, statement);
  }

  private boolean drop(Identifier name, String option) {
    Optional<String> folder = folderOf(name);
    if (folder.isPresent()) {
      lake().run("DROP TABLE " + text(name) + option, folder);
    }
    return folder.isPresent();
  }

  private Optional<String> folderOf(Identifier name) {
    return nameOf(parts(name)).flatMap(Lake.Name::folder);
  }

  private Address address(Identifier name) throws NoSuchTableException {
    return nameOf(parts(name))
        .flatMap(found -> found.find(SparkSession.active()))
        .orElseThrow(() -> new NoSuchTableException(name));
  }

  private static String text(Identifier name) {
    return SqlText.path(parts(name));
  }

  private static List<String> parts(Identifier name) {
    List<String> parts = new ArrayList<>(List.of(name.namespace()));
    parts.add(name.name());
    return parts;
  }
}
