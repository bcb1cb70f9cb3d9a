package io.fluvial.internal.write;

import static org.apache.spark.sql.connector.catalog.TableCapability.BATCH_READ;
import static org.apache.spark.sql.connector.catalog.TableCapability.MICRO_BATCH_READ;

import io.fluvial.exceptions.TableNotFoundException;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Log;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A path without a table. Spark does not tell a provider whether it means to read or to write, but
 * only a reader asks for the columns.
 */
public record MissingTable(Log log, TableNotFoundException absence) implements SupportsRead {
  @Override
  public String name() {
    return FluvialTable.nameOf(log);
  }

  @Override
  public Column[] columns() {
    throw absence;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(BATCH_READ, MICRO_BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    throw absence;
  }
}
