package io.fluvial.internal.storage;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import io.fluvial.internal.table.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The Hadoop configuration of one table load. A local table never pays for copying it. */
final class HadoopSettings {
  private static final String PROVIDERS = "hadoop.security.credential.provider.path";
  private static final String DEFAULT_FS = "fs.defaultFS";
  private static final long SECRET_NANOS = TimeUnit.MINUTES.toNanos(1);

  private record Remembered(Optional<String> secret, long readAtNanos) {}

  /** Opening a key store takes far longer than loading a table. */
  private static final Map<List<String>, Remembered> SECRETS = new ConcurrentHashMap<>();

  private final SparkSession spark;
  private final Map<String, String> overrides = new HashMap<>();
  private Configuration all;

  HadoopSettings(SparkSession spark, Map<String, String> options) {
    this.spark = spark;
    Map<String, String> given =
        options instanceof CaseInsensitiveStringMap folded ? folded.asCaseSensitiveMap() : options;
    given.forEach((name, value) -> {
      if (value != null && (name.startsWith("fs.") || name.startsWith("dfs."))) {
        overrides.put(name.equalsIgnoreCase(DEFAULT_FS) ? DEFAULT_FS : name, value);
      }
    });
  }

  static UserGroupInformation currentUser() {
    try {
      return UserGroupInformation.getCurrentUser();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** For a setting that would change who acts, or how data is protected. */
  static RuntimeException refusal(String setting, String remedy) {
    return Errors.unsupported("Fluvial cannot honour Hadoop's setting %s. %s", setting, remedy);
  }

  URI defaultFileSystem() {
    boolean isOverridden =
        overrides.containsKey(DEFAULT_FS) || spark.sessionState().conf().contains(DEFAULT_FS);
    return FileSystem.getDefaultUri(
        isOverridden ? all() : spark.sparkContext().hadoopConfiguration());
  }

  /** The value of the first name that is set, if it is not blank. */
  Optional<String> text(String... names) {
    return firstSet(names).map(all()::getTrimmed).filter(value -> !value.isEmpty());
  }

  Optional<String> firstSet(String... names) {
    return Arrays.stream(names).filter(name -> all().get(name) != null).findFirst();
  }

  boolean flag(boolean otherwise, String... names) {
    return text(names)
        .map(value -> Settings.parseFlag(firstSet(names).orElseThrow(), value))
        .orElse(otherwise);
  }

  /** Whether the value is other than one from Hadoop's own core-default.xml. */
  boolean isChosen(String... names) {
    return firstSet(names)
        .map(all()::getPropertySources)
        .map(sources -> !Arrays.asList(sources).contains("core-default.xml"))
        .orElse(false);
  }

  Map<String, String> matching(String pattern) {
    return all().getValByRegex(pattern);
  }

  /** Refuses the first name that is set, unless it is blank or matches {@code harmless}. */
  void refuseIfSet(String harmless, String remedy, String... names) {
    if (text(names).filter(value -> !value.matches(harmless)).isPresent()) {
      throw refusal(firstSet(names).orElseThrow(), remedy);
    }
  }

  void preferProviders(String path) {
    all().set(PROVIDERS, path + text(PROVIDERS).map(others -> "," + others).orElse(""));
  }

  /** Under the first name that has one, in a credential provider or else in the configuration. */
  Optional<String> secret(String... names) {
    for (String name : names) {
      Optional<String> found = text(PROVIDERS).flatMap(path -> provided(path, name));
      if (found.isEmpty() && flag(true, "hadoop.security.credential.clear-text-fallback")) {
        found = text(name);
      }
      if (found.isPresent()) {
        return found;
      }
    }
    return Optional.empty();
  }

  private Optional<String> provided(String path, String name) {
    long now = System.nanoTime();
    SECRETS.values().removeIf(each -> now - each.readAtNanos > SECRET_NANOS);
    String passwordFile =
        text("hadoop.security.credstore.java-keystore-provider.password-file").orElse("");
    List<String> key = List.of(currentUser().getUserName(), path, passwordFile, name);
    Remembered known = SECRETS.get(key);
    if (known == null) {
      try {
        char[] secret = all().getPasswordFromCredentialProviders(name);
        known = new Remembered(Optional.ofNullable(secret).map(String::new), now);
      } catch (IOException error) {
        throw Errors.invalid(
            "cannot look %s up in the credential providers %s: %s. Correct %s.", name, path,
            error.getCause() == null ? error : error.getCause(), PROVIDERS);
      }
      SECRETS.put(key, known);
    }
    return known.secret;
  }

  private Configuration all() {
    if (all == null) {
      HdfsConfiguration.init(); // Until then, Hadoop does not read hdfs-site.xml.
      all = spark.sessionState().newHadoopConfWithOptions(Scala.map(overrides));
    }
    return all;
  }
}
