package io.fluvial.exceptions;

import org.apache.spark.BreakingChangeInfo;
import org.apache.spark.SparkThrowable;

/** What all of Fluvial's exceptions have. Their message names the cause and the remedy. */
public interface FluvialError extends SparkThrowable {
  /** A number of {@code include/fluvial/error.h}, which keeps its meaning in every release. */
  int code();

  String getMessage();

  /** Spark hands a task's failure to the caller unwrapped only if it has a condition. */
  @Override
  default String getCondition() {
    return "FLUVIAL_" + code();
  }

  // Spark would look these up among its own conditions.

  @Override
  default String getSqlState() {
    return null;
  }

  @Override
  default BreakingChangeInfo getBreakingChangeInfo() {
    return null;
  }

  @Override
  default String getDefaultMessageTemplate() {
    return getMessage();
  }
}
