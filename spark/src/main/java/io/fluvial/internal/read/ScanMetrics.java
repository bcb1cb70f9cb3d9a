package io.fluvial.internal.read;

import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomSumMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** What Spark's UI shows of a scan. It makes each metric anew from the name of its class. */
public final class ScanMetrics {
  private record Value(String name, long value) implements CustomTaskMetric {}

  private ScanMetrics() {}

  static CustomMetric[] all() {
    return new CustomMetric[] {new FilesRead(), new FilesSkipped(), new BytesOfFiles()};
  }

  static CustomTaskMetric[] of(ScanPlan plan) {
    return new CustomTaskMetric[] {
        new Value(new FilesRead().name(), plan.files()),
        new Value(new FilesSkipped().name(), plan.skippedFiles()),
        new Value(new BytesOfFiles().name(), plan.bytes())};
  }

  private abstract static class Sum extends CustomSumMetric {
    private final String name;
    private final String description;

    Sum(String name, String description) {
      this.name = name;
      this.description = description;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public String description() {
      return description;
    }
  }

  public static final class FilesRead extends Sum {
    public FilesRead() {
      super("numFiles", "number of files read");
    }
  }

  public static final class FilesSkipped extends Sum {
    public FilesSkipped() {
      super("numSkippedFiles", "number of files skipped");
    }
  }

  public static final class BytesOfFiles extends Sum {
    public BytesOfFiles() {
      super("filesSize", "bytes of files read");
    }
  }
}
