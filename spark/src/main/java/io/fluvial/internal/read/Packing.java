package io.fluvial.internal.read;

import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/** A request's "packing": how files are dealt into partitions, by Spark's settings for files. */
public record
    Packing(long maxPartitionBytes, long openCostBytes, long minPartitions, long maxPartitions) {
  public static Packing of(SparkSession spark) {
    SQLConf settings = spark.sessionState().conf();
    return new Packing(
        settings.filesMaxPartitionBytes(), settings.filesOpenCostInBytes(),
        orElse(settings.filesMinPartitionNum(), spark.leafNodeDefaultParallelism()),
        orElse(settings.filesMaxPartitionNum(), Long.MAX_VALUE));
  }

  private static long orElse(Option<Object> number, long otherwise) {
    return number.isDefined() ? ((Number) number.get()).longValue() : otherwise;
  }
}
