package io.fluvial.internal.stream;

import com.fasterxml.jackson.databind.JsonNode;
import io.fluvial.internal.engine.Engine;
import io.fluvial.internal.engine.Errors;
import io.fluvial.internal.engine.Handle;
import io.fluvial.internal.read.Layout;
import io.fluvial.internal.read.Packing;
import io.fluvial.internal.read.ReaderFactory;
import io.fluvial.internal.read.ScanPlan;
import io.fluvial.internal.table.FluvialTable;
import io.fluvial.internal.table.Resources;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.connector.read.streaming.Offset;
import org.apache.spark.sql.connector.read.streaming.ReadLimit;
import org.apache.spark.sql.connector.read.streaming.SupportsTriggerAvailableNow;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** One run of a query's source. Its rows have the columns that the query was analysed with. */
public final class TableSource implements MicroBatchStream, SupportsTriggerAvailableNow {
  /** The text of the engine's StreamPosition. Checkpoints keep it for ever. */
  private static final class Position extends Offset {
    private final String text;

    Position(JsonNode text) {
      this.text = text.asText();
    }

    @Override
    public String json() {
      return text;
    }
  }

  /** Of a batch. Either may be null. */
  private record Bounds(Long files, Long bytes) implements ReadLimit {}

  private final FluvialTable table;
  private final SourceOptions options;
  private final StoredStart storedStart;
  private final Handle handle;
  private final PartitionReaderFactory readers;
  private Offset start;
  private boolean hasMetOffset;
  /** Null unless the trigger is AvailableNow. */
  private Long lastVersion;
  /** Spark may ask for a batch's partitions several times. */
  private List<Offset> plannedRange;
  private ScanPlan plan;

  /**
   * @param columns the table's, or its change feed's
   * @param folder the source's own, in the checkpoint
   */
  public TableSource(
      FluvialTable table, CaseInsensitiveStringMap given, StructType columns, String folder) {
    this.table = table;
    options = SourceOptions.of(table.spark(), given);
    if (table.isTimeTravel()) {
      throw Errors.invalid(
          "cannot follow %s as of a version or time. Name the table itself, and give "
              + "startingVersion or startingTimestamp.",
          table.name());
    }
    storedStart = new StoredStart(folder, table.spark().sessionState().newHadoopConf());
    JsonNode opened = Engine.call(
        "source.open", "table", table.log().handle(), "snapshot", table.snapshot().handle(),
        "skipChangeCommits", options.skipsChangeCommits(), "ignoreDeletes",
        options.ignoresDeletes(), "allowSchemaChanges", options.allowsSchemaChanges());
    handle = new Handle(opened.get("handle"));
    readers = readersOf(columns, opened.get("definition").asText());
  }

  @Override
  public synchronized Offset initialOffset() {
    if (start == null) {
      Optional<String> stored = storedStart.read();
      start = stored.isPresent() ? parse(stored.get()) : chooseStart();
    }
    return start;
  }

  @Override
  public synchronized Offset deserializeOffset(String json) {
    hasMetOffset = true;
    return parse(json);
  }

  @Override
  public ReadLimit getDefaultReadLimit() {
    return new Bounds(options.maxFiles(), options.maxBytes());
  }

  @Override
  public synchronized void prepareForTriggerAvailableNow() {
    lastVersion = table.log().latest().version();
  }

  /** Null if there is nothing new: to Spark even the initial offset would make a batch. */
  @Override
  public synchronized Offset latestOffset(Offset from, ReadLimit limit) {
    Bounds bounds = limit instanceof Bounds own ? own : new Bounds(null, null); // Trigger.Once
    JsonNode end = Remedies.call(
        "source.nextEnd", "source", handle, "from", from.json(), "last", lastVersion, "maxFiles",
        bounds.files(), "maxBytes", bounds.bytes());
    return end.isNull() ? null : new Position(end);
  }

  @Override
  public Offset latestOffset() {
    throw Errors.of(Errors.BUG, "Spark asked for an offset without a limit. Please report this.");
  }

  @Override
  public synchronized InputPartition[] planInputPartitions(Offset from, Offset to) {
    if (!List.of(from, to).equals(plannedRange)) {
      plan = new ScanPlan(Remedies.call(
          "source.plan", "source", handle, "from", from.json(), "to", to.json(), "packing",
          Packing.of(table.spark())));
      plannedRange = List.of(from, to);
    }
    return plan.partitions();
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return readers;
  }

  /** The table keeps its log and files whoever has read them. */
  @Override
  public void commit(Offset end) {}

  @Override
  public void stop() {
    handle.close();
    storedStart.close();
  }

  @Override
  public String toString() {
    return "FluvialSource[" + table.log().location() + "]";
  }

  private Offset parse(String text) {
    return new Position(Remedies.call("source.offset", "text", text, "isFeed", options.isFeed()));
  }

  private Offset chooseStart() {
    if (hasMetOffset) {
      throw Errors.invalid(
          "cannot replay the first batch of the stream: %s, which says where it began, is missing. "
              + "Let Delta Spark finish that batch if the checkpoint is its own, or start %s.",
          storedStart, Remedies.NEW_STREAM);
    }
    Offset chosen = new Position(Remedies.call(
        "source.start", "table", table.log().handle(), "start", options.start(), "isFeed",
        options.isFeed()));
    storedStart.write(chosen.json());
    return chosen;
  }

  private PartitionReaderFactory readersOf(StructType columns, String definition) {
    StructType output = options.isFeed() ? columns : withMetadataColumns(columns);
    ReaderFactory all = new ReaderFactory(
        table.log().location(), Resources.ofTask(table.spark()), definition,
        Layout.of(output, table.snapshot().schema(), options.isFeed()), null, null);
    return options.isFeed()
        ? all
        : new NotNullReaders(all, CatalogV2Util.v2ColumnsToStructType(table.columns()));
  }

  /**
   * If a query names one, Spark expects all of them after the table's, and does not tell the scan.
   * Otherwise it does not look at them.
   */
  private StructType withMetadataColumns(StructType columns) {
    StructType all = columns;
    for (MetadataColumn column : table.metadataColumns()) {
      String name = column.name();
      while (all.getFieldIndex(name).isDefined()) {
        name = "_" + name;
      }
      all = all.add(
          name, column.dataType(), column.isNullable(),
          new MetadataBuilder().putString("__metadata_col", column.name()).build());
    }
    return all;
  }
}
