package io.fluvial.internal.catalog;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Scala;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.analysis.AnalysisContext;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.CatalogManager;
import scala.Option;

/** Finds tables as SQL names them. It needs no catalog plugin. */
public final class TableNames {
  /** All that the session catalog allows in a name. */
  static final String PLAIN_NAME = "\\w+";

  private TableNames() {}

  /** A name in the session catalog, or fluvial.`path`. */
  public static FluvialTable resolve(SparkSession spark, String name) {
    return require(spark, parts(spark, name)).latest();
  }

  public static List<String> parts(SparkSession spark, String name) {
    try {
      return Scala.toJava(spark.sessionState().sqlParser().parseMultipartIdentifier(name));
    } catch (ParseException error) {
      throw Errors.sneaky(error);
    }
  }

  /** The parts of a name that stands for this path. */
  public static List<String> ofPath(String path) {
    return List.of(Providers.FLUVIAL, path.matches(PLAIN_NAME) ? "./" + path : path);
  }

  public static Address require(SparkSession spark, List<String> parts) {
    return find(spark, parts).orElseThrow(() -> {
      String problem = isTemporaryView(spark, parts) ? "is a temporary view"
          : entry(spark, parts).isPresent()          ? "is not a Delta table"
          : inLake(spark, parts).isPresent()         ? "is no table"
                                                     : "is no table of spark_catalog";
      return Errors.of(
          Errors.TABLE_NOT_FOUND,
          "%s %s. Name a table whose format is fluvial or delta, or a path as in fluvial.`/path`."
              .formatted(String.join(".", parts), problem));
    });
  }

  /** Empty if the name is free, or that of anything else. */
  public static Optional<Address> find(SparkSession spark, List<String> parts) {
    return pathIn(spark, parts).map(path -> Address.ofPath(spark, path)).or(() -> {
      if (isTemporaryView(spark, parts)) {
        return Optional.empty();
      }
      return inLake(spark, parts)
          .flatMap(name -> name.find(spark))
          .or(()
                  -> entry(spark, parts)
                         .filter(TableNames::isOurs)
                         .map(ours -> Address.ofEntry(spark, ours)));
    });
  }

  public static boolean isOurs(CatalogTable entry) {
    return entry.provider().isDefined() && Providers.isOurs(entry.provider().get());
  }

  /** In fluvial.`x` and delta.`x`, x is a path unless a database could have a table so named. */
  public static Optional<String> pathIn(SparkSession spark, List<String> parts) {
    List<String> rest =
        parts.size() == 3 && isSessionCatalog(parts.get(0)) ? parts.subList(1, 3) : parts;
    boolean isPath = rest.size() == 2 && Providers.isOurs(rest.get(0))
        && !rest.get(1).matches(PLAIN_NAME) && spark.sessionState().conf().runSQLonFile();
    return isPath ? Optional.of(rest.get(1)) : Optional.empty();
  }

  /** Empty unless the name belongs to a Fluvial catalog. */
  static Optional<Lake.Name> inLake(SparkSession spark, List<String> parts) {
    List<String> whole = qualified(spark, parts);
    return spark.sessionState().catalogManager().catalog(whole.get(0)) instanceof LakeTables lake
        ? lake.nameOf(whole.subList(1, whole.size()))
        : Optional.empty();
  }

  /** With its catalog first. */
  private static List<String> qualified(SparkSession spark, List<String> parts) {
    CatalogManager catalogs = spark.sessionState().catalogManager();
    // The text of a view is read where the view was made.
    List<String> current = Scala.toJava(AnalysisContext.get().catalogAndNamespace());
    if (current.isEmpty()) {
      current.add(catalogs.currentCatalog().name());
      current.addAll(List.of(catalogs.currentNamespace()));
    }
    List<String> whole = new ArrayList<>(parts);
    if (parts.size() == 1) {
      whole.addAll(0, current);
    } else if (!catalogs.isCatalogRegistered(parts.get(0))) {
      whole.add(0, current.get(0));
    }
    return whole;
  }

  /** Empty if the name belongs to another catalog. */
  static Optional<TableIdentifier> identifier(SparkSession spark, List<String> parts) {
    List<String> whole = qualified(spark, parts);
    if (whole.size() != 3 || !isSessionCatalog(whole.get(0))) {
      return Optional.empty();
    }
    return Optional.of(spark.sessionState().catalog().qualifyIdentifier(
        new TableIdentifier(whole.get(2), Option.apply(whole.get(1)))));
  }

  /** Of any format, or a view. */
  static Optional<CatalogTable> entry(SparkSession spark, List<String> parts) {
    SessionCatalog catalog = spark.sessionState().catalog();
    return identifier(spark, parts)
        .filter(name -> name.table().matches(PLAIN_NAME) && catalog.tableExists(name))
        .map(name -> {
          try {
            return catalog.getTableMetadata(name);
          } catch (AnalysisException droppedMeanwhile) {
            throw Errors.sneaky(droppedMeanwhile);
          }
        });
  }

  static boolean isTemporaryView(SparkSession spark, List<String> parts) {
    boolean isInView = AnalysisContext.get().catalogAndNamespace().nonEmpty();
    return (!isInView || AnalysisContext.get().referredTempViewNames().contains(Scala.seq(parts)))
        && spark.sessionState().catalog().isTempView(Scala.<String>seq(parts));
  }

  private static boolean isSessionCatalog(String name) {
    return CatalogManager.SESSION_CATALOG_NAME().equalsIgnoreCase(name);
  }
}
