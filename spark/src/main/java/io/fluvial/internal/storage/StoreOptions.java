package io.fluvial.internal.storage;

import io.fluvial.internal.table.Settings;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.spark.sql.classic.SparkSession;
import scala.jdk.javaapi.CollectionConverters;

/** The engine's storage options: those translated from Hadoop's, under the session's own. */
final class StoreOptions {
  static final String PREFIX = Settings.PREFIX + "storage.";
  static final String IDENTITY_REMEDY =
      "Use other credentials, or give Fluvial its own in " + PREFIX + "KEY.";

  private static final Pattern OF_ONE_STORE = Pattern.compile("^(aws|azure|hdfs)_");
  private static final Pattern PREFIXES = Pattern.compile("^(aws|azure_storage|azure|hdfs)_");
  private static final Pattern IDENTITY = Pattern.compile(
      "(access|account|master|storage|sas)_key|token|profile|^(aws_)?role_arn|skip_signature"
      + "|container_credentials|connection_string|client_|(object|resource)_id|msi_|azure_cli"
      + "|_user(_name)?$|authentication");

  private final Map<String, String> own = new HashMap<>();
  private final Map<String, String> translated = new HashMap<>();

  /** {@code store} starts the keys of the table's store, and is empty to keep those of all. */
  StoreOptions(SparkSession spark, String store) {
    CollectionConverters.asJava(spark.sessionState().conf().getAllConfs())
        .forEach((name, value) -> {
          if (name.startsWith(PREFIX) && !value.isBlank()) {
            String key = name.substring(PREFIX.length());
            // The engine also takes Hadoop's properties, whose letter case matters.
            key = key.contains(".") ? key : key.toLowerCase(Locale.ROOT);
            String prefixed = key.replaceFirst("^hadoop_", "hdfs_");
            if (prefixed.startsWith(store) || !OF_ONE_STORE.matcher(prefixed).find()) {
              own.put(key, value);
            }
          }
        });
  }

  /** Then no part of Hadoop's credentials may be mixed in. */
  boolean hasOwnIdentity() {
    return own.keySet().stream().anyMatch(key -> IDENTITY.matcher(key).find());
  }

  boolean hasOwn(String key) {
    return own.keySet().stream().anyMatch(each -> settingOf(each).equals(settingOf(key)));
  }

  void put(String key, String value) {
    if (!hasOwn(key)) {
      translated.put(key, value);
    }
  }

  void put(String key, Optional<String> value) {
    value.ifPresent(present -> put(key, present));
  }

  Map<String, String> toMap() {
    Map<String, String> all = new HashMap<>(translated);
    all.putAll(own);
    return Map.copyOf(all);
  }

  /** The same for the spellings of one setting. */
  private static String settingOf(String key) {
    return switch (PREFIXES.matcher(key).replaceFirst("")) {
      case "endpoint_url", "endpoint_url_s3" -> "endpoint";
      case "default_region" -> "region";
      case "s3_force_path_style", "s3_addressing_style" -> "virtual_hosted_style_request";
      case "s3_assume_role_arn" -> "iam_role_arn";
      default -> PREFIXES.matcher(key).replaceFirst("");
    };
  }
}
