package io.fluvial.spark;

import io.fluvial.internal.catalog.Address;
import io.fluvial.internal.catalog.Alterations;
import io.fluvial.internal.catalog.Definitions;
import io.fluvial.internal.catalog.Providers;
import io.fluvial.internal.catalog.StagedCreation;
import io.fluvial.internal.catalog.TableNames;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.engine.Platform;
import io.fluvial.internal.sql.Procedures;
import io.fluvial.internal.sql.SqlText;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Settings;
import io.fluvial.internal.write.NewTable.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.DelegatingCatalogExtension;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.ProcedureCatalog;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.StagingTableCatalog;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableCatalogCapability;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableInfo;
import org.apache.spark.sql.connector.catalog.TableWritePrivilege;
import org.apache.spark.sql.connector.catalog.V1Table;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.connector.expressions.Transform;

/**
 * For {@code spark.sql.catalog.spark_catalog}. It serves fluvial.`path`, delta.`path` and the named
 * tables of those two formats, and leaves all others to Spark.
 */
public final class FluvialCatalog
    extends DelegatingCatalogExtension implements StagingTableCatalog, ProcedureCatalog {
  public FluvialCatalog() {
    Platform.requireSupported();
  }

  @Override
  public Set<TableCatalogCapability> capabilities() {
    return Definitions.CAPABILITIES;
  }

  /** It reads no named table's log, so that a damaged one can be dropped. */
  @Override
  public boolean tableExists(Identifier name) {
    return path(name).map(path -> path.log().exists()).orElseGet(() -> super.tableExists(name));
  }

  @Override
  public Table loadTable(Identifier name) throws NoSuchTableException {
    Optional<Address> path = path(name);
    if (path.isPresent()) {
      // On a NoSuchTableException, Spark would try the path as plain files, and blame the format.
      return path.get().atPath().orElseThrow(
          ()
              -> Errors.sneaky(new AnalysisException(
                  "TABLE_OR_VIEW_NOT_FOUND",
                  Scala.map(Map.of("relationName", SqlText.path(parts(name)))))));
    }
    Table table = super.loadTable(name);
    return named(table).<Table>map(Address::latest).orElse(table);
  }

  @Override
  public Table loadTable(Identifier name, Set<TableWritePrivilege> privileges)
      throws NoSuchTableException {
    Optional<Address> path = path(name);
    return path.isPresent() ? path.get().atPath().orElseThrow(() -> new NoSuchTableException(name))
                            : loadTable(name);
  }

  @Override
  public Table loadTable(Identifier name, String version) throws NoSuchTableException {
    Optional<Address> ours = find(name);
    if (ours.isEmpty()) {
      return super.loadTable(name, version);
    }
    return ours.get().asOf(
        ours.get().log().atVersion(Settings.parseNumber("the version", version, 0)));
  }

  @Override
  public Table loadTable(Identifier name, long micros) throws NoSuchTableException {
    Optional<Address> ours = find(name);
    if (ours.isEmpty()) {
      return super.loadTable(name, micros);
    }
    return ours.get().asOf(ours.get().log().atMillis(Math.floorDiv(micros, 1000)));
  }

  @Override
  public void invalidateTable(Identifier name) {
    if (path(name).isEmpty()) {
      super.invalidateTable(name);
    }
  }

  @Override
  public Table createTable(
      Identifier name, Column[] columns, Transform[] partitions, Map<String, String> properties)
      throws TableAlreadyExistsException, NoSuchNamespaceException {
    return createTable(
        name,
        new TableInfo.Builder()
            .withColumns(columns)
            .withPartitions(partitions)
            .withProperties(properties)
            .build());
  }

  @Override
  public Table createTable(Identifier name, TableInfo info)
      throws TableAlreadyExistsException, NoSuchNamespaceException {
    StagedTable staged = stageCreate(name, info);
    if (staged != null) {
      staged.commitStagedChanges();
    }
    return null;
  }

  /** Another format's table is created at once, and null tells Spark to load it. */
  @Override
  public StagedTable stageCreate(Identifier name, TableInfo info)
      throws TableAlreadyExistsException, NoSuchNamespaceException {
    if (isOurs(name, info)) {
      return new StagedCreation(SparkSession.active(), parts(name), info, Statement.CREATE);
    }
    super.createTable(name, info.columns(), info.partitions(), info.properties());
    return null;
  }

  @Override
  public StagedTable stageReplace(Identifier name, TableInfo info) throws NoSuchNamespaceException {
    return stageReplacement(name, info, Statement.REPLACE);
  }

  @Override
  public StagedTable stageCreateOrReplace(Identifier name, TableInfo info)
      throws NoSuchNamespaceException {
    return stageReplacement(name, info, Statement.CREATE_OR_REPLACE);
  }

  @Override
  public Table alterTable(Identifier name, TableChange... changes) throws NoSuchTableException {
    Optional<Address> ours = find(name);
    if (ours.isEmpty()) {
      return super.alterTable(name, changes);
    }
    if (ours.get().entry() != null && changes.length == 1
        && changes[0] instanceof TableChange.SetProperty set
        && Set.of(TableCatalog.PROP_LOCATION, TableCatalog.PROP_OWNER).contains(set.property())) {
      if (set.property().equals(TableCatalog.PROP_LOCATION)) {
        Address.ofPath(SparkSession.active(), set.value()).latest(); // There must be a table.
      }
      super.alterTable(name, changes);
    } else {
      Alterations.commit(ours.get().latest(), changes);
    }
    return loadTable(name);
  }

  @Override
  public boolean dropTable(Identifier name) {
    requireNoPath(name, "dropped. Delete its folder");
    return super.dropTable(name);
  }

  @Override
  public boolean purgeTable(Identifier name) {
    requireNoPath(name, "dropped. Delete its folder");
    return super.purgeTable(name);
  }

  @Override
  public void renameTable(Identifier name, Identifier newName)
      throws NoSuchTableException, TableAlreadyExistsException {
    requireNoPath(name, "renamed. Move its folder while nobody uses it");
    super.renameTable(name, newName);
  }

  @Override
  public UnboundProcedure loadProcedure(Identifier name) {
    return Procedures.load(name);
  }

  @Override
  public Identifier[] listProcedures(String[] namespace) {
    return Procedures.list(namespace);
  }

  private StagedTable stageReplacement(Identifier name, TableInfo info, Statement statement)
      throws NoSuchNamespaceException {
    if (isOurs(name, info)) {
      return new StagedCreation(SparkSession.active(), parts(name), info, statement);
    }
    // Spark's catalog cannot stage, so the old table would be gone even if the query then failed.
    if (super.tableExists(name) || statement == Statement.REPLACE) {
      throw Errors.unsupported(
          "only a Delta table can replace %s. Write USING fluvial, or use DROP and CREATE TABLE.",
          name);
    }
    try {
      return stageCreate(name, info);
    } catch (TableAlreadyExistsException createdMeanwhile) {
      throw Errors.sneaky(createdMeanwhile);
    }
  }

  /** Throws if another format is asked for what only ours has. */
  private static boolean isOurs(Identifier name, TableInfo info) {
    String provider = Providers.of(SparkSession.active(), info.properties());
    if (Providers.isOurs(provider)) {
      return true;
    }
    requireNoPath(name, "of the format " + provider + ". Write USING fluvial");
    if (info.constraints().length > 0
        || List.of(info.columns())
               .stream()
               .anyMatch(
                   column
                   -> column.generationExpression() != null
                       || column.identityColumnSpec() != null)) {
      throw Errors.unsupported(
          "a table of the format %s cannot have constraints, or generated or identity columns. "
              + "Leave them out.",
          provider);
    }
    return false;
  }

  private Optional<Address> find(Identifier name) throws NoSuchTableException {
    Optional<Address> path = path(name);
    return path.isPresent() ? path : named(super.loadTable(name));
  }

  private static Optional<Address> named(Table loaded) {
    return loaded instanceof V1Table table && TableNames.isOurs(table.catalogTable())
        ? Optional.of(Address.ofEntry(SparkSession.active(), table.catalogTable()))
        : Optional.empty();
  }

  private static Optional<Address> path(Identifier name) {
    SparkSession spark = SparkSession.active();
    return TableNames.pathIn(spark, parts(name)).map(path -> Address.ofPath(spark, path));
  }

  private static void requireNoPath(Identifier name, String refusal) {
    if (path(name).isPresent()) {
      throw Errors.unsupported("the table at the path %s cannot be %s.", name.name(), refusal);
    }
  }

  private static List<String> parts(Identifier name) {
    List<String> parts = new ArrayList<>(List.of("spark_catalog"));
    parts.addAll(List.of(name.namespace()));
    parts.add(name.name());
    return parts;
  }
}
