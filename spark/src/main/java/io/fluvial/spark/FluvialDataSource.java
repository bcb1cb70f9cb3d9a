package io.fluvial.spark;

import io.fluvial.exceptions.TableNotFoundException;
import io.fluvial.internal.catalog.Providers;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.read.Scans;
import io.fluvial.internal.storage.TableLocation;
import io.fluvial.internal.stream.PathSink;
import io.fluvial.internal.table.Log;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.write.MissingTable;
import io.fluvial.internal.write.PathWrite;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsV1OverwriteWithSaveAsTable;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.StreamSinkProvider;
import org.apache.spark.sql.streaming.OutputMode;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** The format "fluvial". */
public final class FluvialDataSource implements DataSourceRegister,
                                                SupportsV1OverwriteWithSaveAsTable,
                                                CreatableRelationProvider, StreamSinkProvider {
  public FluvialDataSource() {}

  @Override
  public String shortName() {
    return "fluvial";
  }

  /** The table has its own. Spark refuses a reader's schema, since that differs from this. */
  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return new StructType();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> given) {
    SparkSession spark = SparkSession.active();
    CaseInsensitiveStringMap options = new CaseInsensitiveStringMap(given);
    Log log = logAt(spark, options);
    try {
      return Scans.load(spark, log, options);
    } catch (TableNotFoundException absence) {
      return new MissingTable(log, absence);
    }
  }

  /** DataFrameWriter comes here in every save mode, since the tables above lack BATCH_WRITE. */
  @Override
  public BaseRelation createRelation(
      SQLContext context, SaveMode mode, scala.collection.immutable.Map<String, String> given,
      Dataset<Row> data) {
    SparkSession spark = (SparkSession) context.sparkSession();
    CaseInsensitiveStringMap options = optionsOf(given);
    PathWrite.run(spark, logAt(spark, options), mode, options, data);
    return new BaseRelation() {
      @Override
      public SQLContext sqlContext() {
        return context;
      }

      @Override
      public StructType schema() {
        return data.schema();
      }
    };
  }

  /** DataStreamWriter.start comes here, since the tables above lack STREAMING_WRITE. */
  @Override
  public Sink createSink(
      SQLContext context, scala.collection.immutable.Map<String, String> given,
      Seq<String> partitionBy, OutputMode mode) {
    SparkSession spark = (SparkSession) context.sparkSession();
    CaseInsensitiveStringMap options = optionsOf(given);
    return new PathSink(spark, logAt(spark, options), options, Scala.toJava(partitionBy), mode);
  }

  /** Spark asks this before an overwrite by saveAsTable, with or without the extension. */
  @Override
  public boolean addV1OverwriteWithSaveAsTableOption() {
    Providers.requireCatalogToReplace(SparkSession.active());
    return true;
  }

  /** The write itself refuses a type that Delta lacks, and says what to do. */
  @Override
  public boolean supportsDataType(DataType type) {
    return true;
  }

  private static CaseInsensitiveStringMap optionsOf(
      scala.collection.immutable.Map<String, String> given) {
    return new CaseInsensitiveStringMap(CollectionConverters.asJava(
        given instanceof CaseInsensitiveMap<String> folded ? folded.originalMap() : given));
  }

  private static Log logAt(SparkSession spark, CaseInsensitiveStringMap options) {
    String path = options.get("path");
    if (path == null || path.isEmpty() || options.containsKey("paths")) {
      throw Errors.invalid(
          "the format fluvial needs the path of one table. Give it to load, save or start.");
    }
    return Log.at(spark, TableLocation.of(spark, path, options.asCaseSensitiveMap()));
  }
}
