package io.fluvial.spark;

import io.fluvial.internal.engine.Platform;
import io.fluvial.internal.rows.RowRules;
import io.fluvial.internal.sql.SqlRules;
import io.fluvial.internal.write.WriteRules;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** For {@code spark.sql.extensions}. */
public final class FluvialExtensions extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
  public FluvialExtensions() {}

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    Platform.requireSupported();
    SqlRules.inject(extensions);
    RowRules.inject(extensions);
    WriteRules.inject(extensions);
    return BoxedUnit.UNIT;
  }
}
