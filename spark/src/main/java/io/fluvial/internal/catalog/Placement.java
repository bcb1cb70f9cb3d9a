package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.write.NewTable.Statement;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.analysis.CannotReplaceMissingTableException;
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.catalog.CatalogUtils;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.errors.QueryCompilationErrors;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * Where a table is to be made or replaced, and under which name. The name is entered only after the
 * commit, so a failure leaves no table. An entry holds no columns: the log is the truth.
 */
public final class Placement {
  private final List<String> parts;
  /** Null if the name is that of another format's table, or of a view. */
  private final Address address;
  private final boolean isEntered;

  private Placement(List<String> parts, Address address, boolean isEntered) {
    this.parts = parts;
    this.address = address;
    this.isEntered = isEntered;
  }

  /** {@code location} may be null. {@code storage} holds {@code fs.*} options. */
  public static Placement of(
      SparkSession spark, List<String> parts, String location, String provider,
      Map<String, String> storage) {
    Optional<String> path = TableNames.pathIn(spark, parts);
    if (path.isPresent()) {
      if (!storage.isEmpty()) {
        throw Definitions.misplacedStorage(storage.keySet());
      }
      return new Placement(parts, agreeing(Address.ofPath(spark, path.get()), location), false);
    }
    Optional<Lake.Name> inLake = TableNames.inLake(spark, parts);
    if (inLake.isPresent()) {
      if (!storage.isEmpty()) {
        throw Definitions.misplacedStorage(storage.keySet());
      }
      return inLake(spark, parts, inLake.get(), location);
    }
    TableIdentifier name = validName(spark, parts);
    SessionCatalog catalog = spark.sessionState().catalog();
    URI database = catalog.getDatabaseMetadata(name.database().get()).locationUri();
    String given = location == null || new Path(location).isAbsolute()
        ? location
        : new Path(new Path(database), location).toString();
    Optional<CatalogTable> entry = TableNames.entry(spark, parts);
    if (entry.isPresent()) {
      boolean isOurs = TableNames.isOurs(entry.get());
      Map<String, String> kept = Address.toJava(entry.get().storage().properties());
      if (isOurs && !kept.entrySet().containsAll(storage.entrySet())) {
        throw Definitions.misplacedStorage(storage.keySet());
      }
      return new Placement(
          parts, isOurs ? agreeing(Address.ofEntry(spark, entry.get()), given) : null, true);
    }
    URI folder = given == null
        ? catalog.defaultTablePath(name)
        : CatalogUtils.stringToURI(TableLocation.of(spark, given, storage).hadoopPath());
    CatalogTableType type =
        given == null ? CatalogTableType.MANAGED() : CatalogTableType.EXTERNAL();
    return new Placement(
        parts, Address.ofEntry(spark, newEntry(name, type, folder, provider, storage)), false);
  }

  /** There the commit itself enters the name. */
  private static Placement inLake(
      SparkSession spark, List<String> parts, Lake.Name name, String location) {
    if (!name.isTaken()) {
      return new Placement(parts, name.target(spark, location), false);
    }
    return new Placement(
        parts, name.find(spark).map(found -> agreeing(found, location)).orElse(null), true);
  }

  public Log log() {
    return address.log();
  }

  /** Whether CREATE TABLE IF NOT EXISTS has nothing to do. */
  public boolean isTaken() {
    return isEntered || (address.entry() == null && log().exists());
  }

  /** Throws unless the table may be made here. */
  public void require(Statement statement) {
    if (!statement.replaces() && isTaken()) {
      throw Errors.sneaky(new TableAlreadyExistsException(Scala.<String>seq(parts)));
    }
    if (statement == Statement.REPLACE && !isTaken()) {
      int last = parts.size() - 1;
      throw Errors.sneaky(new CannotReplaceMissingTableException(
          Identifier.of(parts.subList(0, last).toArray(String[] ::new), parts.get(last)),
          Option.empty()));
    }
    if (address == null) {
      throw Errors.invalid(
          "%s is not a Delta table, so it cannot be replaced by one. Drop it first, or use CONVERT "
              + "TO DELTA.",
          String.join(".", parts));
    }
    if (!isEntered && isManaged() && holdsFiles()) {
      throw Errors.of(
          Errors.TABLE_EXISTS,
          ("the folder %s is not empty, and DROP TABLE %s would delete it. Empty it, or name it "
           + "with LOCATION.")
              .formatted(log().location(), String.join(".", parts)));
    }
  }

  /** Whether a new name is given to a table that is already at its LOCATION. */
  boolean namesExistingTable() {
    return !isEntered && address.entry() != null && !isManaged() && log().exists();
  }

  /** After the commit. */
  public void register() {
    if (!isEntered && address.entry() != null) {
      address.spark().sessionState().catalog().createTable(address.entry(), false, false);
    }
  }

  FluvialTable table() {
    return address.latest();
  }

  static CatalogTable newEntry(
      TableIdentifier name, CatalogTableType type, URI folder, String provider,
      Map<String, String> storage) {
    CatalogStorageFormat format = new CatalogStorageFormat(
        Option.apply(folder), Option.empty(), Option.empty(), Option.empty(), false,
        Scala.map(storage));
    return new CatalogTable(
        name, type, format, new StructType(), Option.apply(provider), Scala.seq(List.of()),
        Option.empty(), "", System.currentTimeMillis(), -1, "", Scala.map(Map.of()), Option.empty(),
        Option.empty(), Option.empty(), Option.empty(), Scala.seq(List.of()), false, true,
        Scala.map(Map.of()), Option.empty());
  }

  private static TableIdentifier validName(SparkSession spark, List<String> parts) {
    TableIdentifier name = TableNames.identifier(spark, parts)
                               .orElseThrow(
                                   ()
                                       -> Errors.invalid(
                                           "%s is not a name in spark_catalog. Write "
                                               + "DATABASE.TABLE or fluvial.`/path`.",
                                           String.join(".", parts)));
    if (!name.table().matches(TableNames.PLAIN_NAME)) {
      throw Errors.sneaky(QueryCompilationErrors.invalidNameForTableOrDatabaseError(name.table()));
    }
    return name;
  }

  private static Address agreeing(Address address, String location) {
    String uri = address.log().location().uri();
    if (location != null
        && !Address.ofPath(address.spark(), location).log().location().uri().equals(uri)) {
      throw Errors.invalid(
          "the table is at %s, and LOCATION says %s. Leave LOCATION out.", uri, location);
    }
    return address;
  }

  private boolean isManaged() {
    return address.entry() != null
        && address.entry().tableType().equals(CatalogTableType.MANAGED());
  }

  /** As the engine judges it. Otherwise one lost executor would bar the name for good. */
  private static boolean isOfFailedAttempt(FileStatus file) {
    return file.getPath().getName().matches("part-[0-9]{5}-[0-9a-f-]{36}([.]\\w+)?[.]parquet")
        && file.getModificationTime() > System.currentTimeMillis() - Duration.ofDays(1).toMillis();
  }

  /** Through Hadoop, which is what deletes a managed table. */
  private boolean holdsFiles() {
    Path folder = new Path(address.entry().location());
    try {
      return holdsFiles(
          folder.getFileSystem(address.spark().sessionState().newHadoopConf()), folder);
    } catch (IOException error) {
      throw Errors.sneaky(error);
    }
  }

  private static boolean holdsFiles(FileSystem system, Path folder) throws IOException {
    try {
      for (FileStatus each : system.listStatus(folder)) {
        if (each.isDirectory() ? holdsFiles(system, each.getPath()) : !isOfFailedAttempt(each)) {
          return true;
        }
      }
      return false;
    } catch (FileNotFoundException absent) {
      return false;
    }
  }
}
