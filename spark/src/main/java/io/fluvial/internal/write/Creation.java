package io.fluvial.internal.write;

import io.fluvial.internal.engine.Commit;
import io.fluvial.internal.table.CommitOptions;
import io.fluvial.internal.table.Log;
import java.util.Optional;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.connector.write.WriterCommitMessage;

/** Creates or replaces a table in one commit, with the rows of a query or without. */
public final class Creation {
  private final SparkSession spark;
  private final Log log;
  private final NewTable table;
  private final Optional<PlannedTable> planned;
  private WriteJob stagedJob;
  private WriterCommitMessage[] stagedFiles = {};

  /** Adds the session's default properties, and throws what would stop the commit. */
  public Creation(SparkSession spark, Log log, NewTable table) {
    this.spark = spark;
    this.log = log;
    this.table = new NewTable(
        table.statement(), table.schemaJson(), table.partitionBy(), table.clusterBy(),
        WriterOptions.withDefaults(spark, table.properties()), table.constraints(),
        table.comment());
    planned = WriteJob.check(withoutQuery(), new WriteRequest(null, null, this.table));
  }

  /** For an append or a truncating write, whose commit only stages its files. */
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    WriterOptions options = new WriterOptions(spark, info.options());
    WriteRequest request = new WriteRequest(options.rows(info.schema(), true), null, table);
    Destination destination = Destination.at(spark, log, options.commit());
    return new SupportsTruncate() {
      @Override
      public WriteBuilder truncate() {
        return this;
      }

      @Override
      public Write build() {
        Shuffle shuffle =
            planned.map(made -> Shuffle.of(options, made, info.schema())).orElse(Shuffle.NONE);
        return new FluvialWrite(destination, request, info.schema(), shuffle, Creation.this::stage);
      }
    };
  }

  public synchronized Commit commit() {
    if (stagedJob == null) {
      stagedJob = new WriteJob(withoutQuery(), new WriteRequest(null, null, table));
    }
    return stagedJob.commit(stagedFiles);
  }

  /** Deletes the staged files, unless they may have been committed. */
  public synchronized void abort() {
    if (stagedJob != null) {
      stagedJob.abort(stagedFiles);
    }
  }

  private synchronized void stage(WriteJob job, WriterCommitMessage[] files) {
    stagedJob = job;
    stagedFiles = files;
  }

  private Destination withoutQuery() {
    return Destination.at(spark, log, CommitOptions.plain(spark));
  }
}
