package io.fluvial.internal.rows;

import io.fluvial.internal.arrow.Rows;
import io.fluvial.internal.engine.Commit;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.plans.logical.DeleteFromTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable;
import org.apache.spark.sql.catalyst.plans.logical.UpdateTable;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** The row that a statement returns, as in Delta. */
enum Counts {
  DELETE(new Sum("num_affected_rows", "numDeletedRows")),
  UPDATE(new Sum("num_affected_rows", "numUpdatedRows")),
  MERGE(
      new Sum(
          "num_affected_rows", "numTargetRowsUpdated", "numTargetRowsDeleted",
          "numTargetRowsInserted"),
      new Sum("num_updated_rows", "numTargetRowsUpdated"),
      new Sum("num_deleted_rows", "numTargetRowsDeleted"),
      new Sum("num_inserted_rows", "numTargetRowsInserted"));

  private record Sum(String column, String... metrics) {
    /** -1 stands for rows that were deleted unread and that no statistics count. */
    long in(Commit commit) {
      long unknown = commit.committed() ? -1 : 0;
      return Arrays.stream(metrics)
          .mapToLong(name -> commit.metrics().getOrDefault(name, unknown))
          .sum();
    }
  }

  private final List<Sum> sums;

  Counts(Sum... sums) {
    this.sums = List.of(sums);
  }

  /** Empty for any other plan. */
  static Optional<Counts> of(LogicalPlan plan) {
    if (plan instanceof MergeIntoTable) {
      return Optional.of(MERGE);
    }
    if (plan instanceof UpdateTable) {
      return Optional.of(UPDATE);
    }
    return plan instanceof DeleteFromTable ? Optional.of(DELETE) : Optional.empty();
  }

  StructType schema() {
    StructType schema = new StructType();
    for (Sum sum : sums) {
      schema = schema.add(sum.column, DataTypes.LongType);
    }
    return schema;
  }

  Rows in(Commit commit) {
    return new Rows(
        schema(),
        List.of(new GenericInternalRow(sums.stream().map(sum -> sum.in(commit)).toArray())));
  }
}
