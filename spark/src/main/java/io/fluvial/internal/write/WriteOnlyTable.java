package io.fluvial.internal.write;

import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;

/** The target of one write, where that is not the table as it stands. No other query sees it. */
record WriteOnlyTable(
    String name, Column[] columns, Set<TableCapability> capabilities,
    Function<LogicalWriteInfo, WriteBuilder> builder) implements SupportsWrite {
  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    return builder.apply(info);
  }

  @Override
  public String toString() {
    return name;
  }
}
