package io.fluvial.internal.engine;

import org.apache.spark.package$;

/** Says in plain words what would otherwise be a missing class or symbol. */
public final class Platform {
  private static final String SPARK = "4.1";

  private Platform() {}

  public static void requireSupported() {
    String spark = package$.MODULE$.SPARK_VERSION();
    if (!spark.startsWith(SPARK + ".")) {
      throw Errors.unsupported(
          "this jar of Fluvial is for Spark %s, and this is Spark %s. Use Spark %s.", SPARK, spark,
          SPARK);
    }
    String system = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
    if (!system.equals("Linux on amd64")) {
      throw Errors.unsupported(
          "Fluvial runs on Linux on x86-64, and this is %s. Run the driver and the executors on "
              + "such machines.",
          system);
    }
  }
}
