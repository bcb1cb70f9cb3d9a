package io.fluvial.internal.storage;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.engine.Platform;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.sql.classic.SparkSession;

/**
 * Where a table is and how to reach it: a request's "location". Executors get it too.
 *
 * @param uri an absolute local path, or a URI as the engine takes it, which is escaped once
 */
public record TableLocation(String uri, Map<String, String> storageOptions)
    implements Serializable {
  /**
   * {@code path} is text as Hadoop's Path takes it, so not percent-encoded. {@code options} are a
   * reader's or writer's, whose {@code fs.*} and {@code dfs.*} keys override the session's Hadoop
   * configuration.
   */
  public static TableLocation of(SparkSession spark, String path, Map<String, String> options) {
    Platform.requireSupported();
    HadoopSettings hadoop = new HadoopSettings(spark, options);
    Address address = Address.of(path, hadoop);
    StoreOptions translated = switch (address.scheme()) {
      case "file" -> new StoreOptions(spark, "");
      case "s3a" -> new S3Settings(hadoop, address, new StoreOptions(spark, "aws_")).translate();
      case "abfs", "abfss", "wasb", "wasbs" ->
        new AzureSettings(hadoop, address, new StoreOptions(spark, "azure_")).translate();
      case "hdfs", "webhdfs", "swebhdfs" ->
        new HdfsSettings(hadoop, address, new StoreOptions(spark, "hdfs_")).translate();
      default ->
        throw Errors.unsupported(
            "cannot reach a %s:// location, since Fluvial does not go through Hadoop's file "
                + "systems. Use file:, s3a://, abfss://, wasbs://, hdfs:// or webhdfs://.",
            address.scheme());
    };
    return new TableLocation(address.engineUri(), translated.toMap());
  }

  public static boolean isOfServer(String uri) {
    return uri.matches("(?is)https?://.*");
  }

  /** Of a catalog's server, or of a table behind it. The token travels to the executors. */
  public static TableLocation ofServer(SparkSession spark, String uri, String tokenOrNull) {
    Map<String, String> options = new HashMap<>(new StoreOptions(spark, "fluvial_").toMap());
    if (tokenOrNull != null) {
      options.putIfAbsent("fluvial_token", tokenOrNull);
    }
    return new TableLocation(uri, Map.copyOf(options));
  }

  /** As Hadoop spells it, which {@link #of} takes back. */
  public String hadoopPath() {
    return Address.hadoopPathOf(uri);
  }

  /** Without the options, which may be secret. */
  @Override
  public String toString() {
    return uri;
  }
}
