package io.fluvial.internal.rows;

import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.table.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeMap$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;
import scala.Option;
import scala.math.BigInt;

/**
 * A merge's source, computed once and kept by the executors. Spark computes a part again if it is
 * lost, so every reading is checked against the first: the merge would go wrong on other rows.
 */
final class MergeSource implements AutoCloseable {
  /** Of one partition, or of all. */
  private static final class Summary implements Serializable {
    private static final long serialVersionUID = 1;

    long rows;
    long bytes;
    long checksum;
    final ArrayList<KeyValues> keys = new ArrayList<>();
  }

  private final SparkSession spark;
  private final List<Attribute> columns;
  private final Summary total;
  private JavaRDD<UnsafeRow> kept;
  private RDD<InternalRow> checked;

  /** Computes these columns of {@code source}, and notes the values of {@code keys}. */
  MergeSource(Queries queries, LogicalPlan source, List<Attribute> used, List<Expression> keys) {
    spark = queries.spark();
    List<NamedExpression> selected = new ArrayList<>(used);
    keys.forEach(key -> selected.add(Trees.alias(key, "(key)")));
    LogicalPlan plan = Trees.project(selected, source);
    columns = Trees.columnsOf(plan);
    total = emptySummary(plan.schema(), used.size());
    try {
      queries.run(plan, "MERGE source", rows -> keep(rows, plan.schema(), used.size()));
    } catch (Throwable failure) {
      close();
      throw failure;
    }
  }

  long rowCount() {
    return total.rows;
  }

  long bytes() {
    return total.bytes;
  }

  KeyValues valuesOfKey(int index) {
    return total.keys.get(index);
  }

  /** The used columns come first. */
  LogicalRDD rows() {
    Statistics statistics = new Statistics(
        BigInt.apply(Math.max(total.bytes, 1)), Option.apply(BigInt.apply(total.rows)),
        AttributeMap$.MODULE$.empty(), false);
    return new LogicalRDD(
        Scala.seq(columns), checked, new UnknownPartitioning(0), Scala.seq(List.of()), false,
        Option.empty(), spark, Option.apply(statistics), Option.empty());
  }

  @Override
  public void close() {
    if (kept != null) {
      kept.unpersist(false);
    }
  }

  @SuppressWarnings("serial") // Only Spark deserialises these lambdas.
  private Summary keep(RDD<InternalRow> rows, StructType schema, int firstKey) {
    kept = rows.toJavaRDD()
               .mapPartitions(part -> copied(part, schema))
               .persist(StorageLevel.MEMORY_AND_DISK());
    List<Summary> parts =
        kept.mapPartitions(part -> List.of(summarise(part, schema, firstKey)).iterator()).collect();
    for (Summary part : parts) {
      total.rows += part.rows;
      total.bytes += part.bytes;
      for (int i = 0; i < total.keys.size(); i++) {
        total.keys.get(i).addAll(part.keys.get(i));
      }
    }
    long[] checksums = parts.stream().mapToLong(part -> part.checksum).toArray();
    checked =
        kept.mapPartitionsWithIndex((index, part) -> checking(part, checksums[index]), true).rdd();
    return total;
  }

  private static Iterator<UnsafeRow> copied(Iterator<InternalRow> rows, StructType schema) {
    return new Iterator<>() {
      private UnsafeProjection projection;

      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public UnsafeRow next() {
        InternalRow row = rows.next();
        if (row instanceof UnsafeRow unsafe) {
          return unsafe.copy();
        }
        if (projection == null) {
          projection = UnsafeProjection.create(schema);
        }
        return projection.apply(row).copy();
      }
    };
  }

  private static Summary emptySummary(StructType schema, int firstKey) {
    Summary summary = new Summary();
    for (int i = firstKey; i < schema.size(); i++) {
      summary.keys.add(new KeyValues(schema.apply(i).dataType()));
    }
    return summary;
  }

  private static Summary summarise(Iterator<UnsafeRow> rows, StructType schema, int firstKey) {
    Summary summary = emptySummary(schema, firstKey);
    StructField[] fields = schema.fields();
    while (rows.hasNext()) {
      UnsafeRow row = rows.next();
      summary.rows++;
      summary.bytes += row.getSizeInBytes();
      summary.checksum += hashOf(row);
      for (int i = firstKey; i < fields.length; i++) {
        summary.keys.get(i - firstKey).add(row.get(i, fields[i].dataType()));
      }
    }
    return summary;
  }

  private static Iterator<InternalRow> checking(Iterator<UnsafeRow> rows, long expected) {
    return new Iterator<>() {
      private long checksum;

      @Override
      public boolean hasNext() {
        if (rows.hasNext()) {
          return true;
        }
        if (checksum != expected) {
          throw Errors.invalid(
              "Spark lost a part of the merge's source, and computing it again gave other rows. "
              + "Nothing was written. Run the merge again, or first store the source in a "
              + "table.");
        }
        return false;
      }

      @Override
      public InternalRow next() {
        UnsafeRow row = rows.next();
        checksum += hashOf(row);
        return row;
      }
    };
  }

  /** A partition's checksum is the sum of these, since the order of its rows does not matter. */
  private static long hashOf(UnsafeRow row) {
    return XXH64.hashUnsafeBytes(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes(), 0);
  }
}
