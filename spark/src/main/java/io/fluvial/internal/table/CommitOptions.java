package io.fluvial.internal.table;

import io.fluvial.internal.engine.Errors;
import java.util.Optional;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A request's "transaction". All but the user's name may be null. */
public record CommitOptions(String userName, String userMetadata, String appId, Long appVersion) {
  private static final String APP_ID = "write.txnAppId";
  private static final String VERSION = "write.txnVersion";

  public static CommitOptions of(SparkSession spark, CaseInsensitiveStringMap options) {
    String appId = options.get("txnAppId");
    String version = options.get("txnVersion");
    if (appId == null && version == null) {
      appId = Settings.text(spark, APP_ID).orElse(null);
      version = Settings.text(spark, VERSION).orElse(null);
    }
    if ((appId == null) != (version == null)) {
      throw Errors.invalid("only one of txnAppId and txnVersion is set. Set both, or neither.");
    }
    resetsVersion(spark); // A bad value is refused now, and not after the commit.
    return plain(spark, options)
        .withAppVersion(
            appId,
            version == null ? null : Settings.parseNumber("txnVersion", version, Long.MIN_VALUE));
  }

  /** For statements that Delta does not make idempotent, such as OPTIMIZE and ALTER TABLE. */
  public static CommitOptions plain(SparkSession spark) {
    return plain(spark, CaseInsensitiveStringMap.empty());
  }

  public static CommitOptions plain(SparkSession spark, CaseInsensitiveStringMap options) {
    String userMetadata = Optional.ofNullable(options.get("userMetadata"))
                              .or(() -> Settings.text(spark, "commitInfo.userMetadata"))
                              .orElse(null);
    return new CommitOptions(spark.sparkContext().sparkUser(), userMetadata, null, null);
  }

  /** For after a write that has committed, or that the table had already. */
  public void spend(SparkSession spark) {
    if (appId != null && Settings.text(spark, APP_ID).equals(Optional.of(appId))) {
      spendSessionVersion(spark);
    }
  }

  /** As {@link #spend}, for a statement that takes no options. */
  public static void spendSessionVersion(SparkSession spark) {
    if (resetsVersion(spark)) {
      spark.conf().unset(Settings.PREFIX + VERSION);
      spark.conf().unset(Settings.DELTA_PREFIX + VERSION);
    }
  }

  public CommitOptions withAppVersion(String id, Long version) {
    return new CommitOptions(userName, userMetadata, id, version);
  }

  private static boolean resetsVersion(SparkSession spark) {
    return Settings.flag(spark, VERSION + ".autoReset.enabled", false);
  }
}
